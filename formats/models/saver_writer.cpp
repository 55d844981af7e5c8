#include "formats/models/saver_writer.h"

#include "core/support/containers.h"
#include "core/support/errors.h"
#include "formats/graphs/graph_proto.h"
#include "sluice_model.pb.h"

namespace sluice {
namespace {

class SaverWriter {
 public:
  SaverWriter(const std::vector<VariableToSave>& variables, std::string scope,
              proto::MetaGraph& message)
      : variables_(variables),
        scope_(std::move(scope)),
        message_(message),
        dtypes_({{"dtypes", map_to_vector(variables, &VariableToSave::dtype)}}) {}

  void write() {
    const std::string path = constant("filename", Tensor::of<std::string>({}, {"model"}));
    const std::vector<std::string> where = {
        path, constant("keys", Tensor::of(map_to_vector(variables_, &VariableToSave::name))),
        constant("slices", Tensor::of(std::vector<std::string>(variables_.size())))};
    const std::string restored = add("RestoreV2", "RestoreV2", where, dtypes_);
    std::vector<std::string> to_save = where;
    std::vector<std::string> assignments;
    for (const VariableToSave& variable : variables_) {
      const std::size_t index = assignments.size();
      const Attrs dtype = {{"dtype", variable.dtype}};
      const std::string assign = add(fmt::format("assign_{}", index), "AssignVariableOp",
                                     {variable.name, fmt::format("{}:{}", restored, index)}, dtype);
      to_save.push_back(
          add(fmt::format("read_{}", index), "ReadVariableOp", {variable.name}, dtype));
      assignments.push_back("^" + assign);
      declare(variable, assign, to_save.back());
    }
    const std::string saved = "^" + add("SaveV2", "SaveV2", to_save, dtypes_);
    proto::MetaGraph::Saver& saver = *message_.mutable_saver_def();
    saver.set_filename_tensor_name(path + ":0");
    saver.set_save_tensor_name(add("done", "Identity", {path, saved}, {{"T", DType::string}}) +
                               ":0");
    saver.set_restore_op_name(add("restore_all", "NoOp", assignments));
    saver.set_version(proto::MetaGraph::Saver::V2);
  }

 private:
  std::string add(const std::string& name, const std::string& op,
                  const std::vector<std::string>& inputs, const Attrs& attrs = {}) {
    return add_node_message(*message_.mutable_graph_def(), scope_ + "/" + name, op, inputs, attrs);
  }

  std::string constant(const std::string& name, const Tensor& value) {
    return add(name, "Const", {}, {{"dtype", value.dtype()}, {"value", value}});
  }

  void declare(const VariableToSave& variable, const std::string& assign, const std::string& read) {
    proto::Variable entry;
    entry.set_variable_name(variable.name + ":0");
    entry.set_initializer_name(assign);
    entry.set_snapshot_name(read + ":0");
    entry.set_is_resource(true);
    entry.set_trainable(variable.is_trainable);
    collect("variables", entry);
    if (variable.is_trainable) collect("trainable_variables", entry);
  }

  void collect(const std::string& key, const proto::Variable& entry) {
    proto::MetaGraph::NamedCollection*& collection = collections_[key];
    if (collection == nullptr) (collection = message_.add_collection_def())->set_key(key);
    collection->mutable_value()->mutable_bytes_list()->add_value(entry.SerializeAsString());
  }

  const std::vector<VariableToSave>& variables_;
  std::string scope_;
  proto::MetaGraph& message_;
  Attrs dtypes_;
  std::map<std::string, proto::MetaGraph::NamedCollection*> collections_;
};

}  // namespace

void write_saver(const std::vector<VariableToSave>& variables, const std::string& scope,
                 proto::MetaGraph& message) {
  if (!variables.empty()) SaverWriter(variables, scope, message).write();
}

}  // namespace sluice
