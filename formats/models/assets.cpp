#include "formats/models/assets.h"

#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "core/values/memory.h"
#include "formats/io/files.h"
#include "sluice_model.pb.h"

namespace sluice {
namespace {

/// TensorFlow 1 lists them in a collection.
std::vector<proto::Asset> declared_assets(const proto::MetaGraph& message) {
  std::vector<proto::Asset> assets(message.asset_file_def().begin(),
                                   message.asset_file_def().end());
  for (const auto& collection : message.collection_def()) {
    if (collection.key() != "saved_model_assets") continue;
    for (const auto& packed : collection.value().any_list().value()) {
      if (!assets.emplace_back().ParseFromString(packed.value()))
        throw Error("its list of assets is damaged");
    }
  }
  return assets;
}

/// With every link followed.
std::filesystem::path path_within(const std::filesystem::path& folder,
                                  const std::filesystem::path& name) {
  const std::filesystem::path root = std::filesystem::canonical(folder.empty() ? "." : folder);
  std::filesystem::path path = std::filesystem::weakly_canonical(root / name);
  if (std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first != root.end()) {
    throw error("the asset '{}' leads out of the model's folder", name.string())
        .with_fix("copy the file itself into the folder 'assets'");
  }
  return path;
}

}  // namespace

Assets load_assets(const proto::MetaGraph& message, const std::filesystem::path& folder,
                   Graph& graph, const LoadOptions& options, AssetNodes& nodes) {
  std::size_t room = options.max_memory != 0 ? options.max_memory : default_memory_limit();
  Assets assets;
  for (const proto::Asset& asset : declared_assets(message)) {
    const std::string name = (std::filesystem::path("assets") / asset.filename()).string();
    const std::filesystem::path path = path_within(folder, name);
    if (!std::filesystem::is_regular_file(path)) {
      warn(fmt::format("the model's folder lacks the asset '{}'", name));
      continue;
    }
    if (!assets.contains(name)) {
      try {
        std::string& text =
            (assets[name] = Tensor::zeros(DType::string, {})).mutable_values<std::string>()[0];
        text = read_file(path, room);
        room -= text.size();
      } catch (const Error& failure) {
        throw in_context(fmt::format("the asset '{}'", name), failure);
      }
    }
    const std::string& tensor = asset.tensor_info().name();
    const Node* node = graph.find(tensor.substr(0, tensor.find(':')));
    if (node == nullptr || node->output_count() != 1 || node->output().dtype() != DType::string ||
        node->output().type().is_ref)
      continue;
    nodes[node->name()] = name;
    data_of(graph).replace(
        *node, "Const", {},
        {{"dtype", DType::string}, {"value", Tensor::of<std::string>({}, {name})}});
  }
  return assets;
}

}  // namespace sluice
