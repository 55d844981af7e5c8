#include "formats/tensors/attr_proto.h"

#include "core/support/errors.h"

namespace sluice {
namespace {

Attr opaque(const proto::Attr& message, std::string description) {
  return OpaqueAttr{message.SerializeAsString(), std::move(description)};
}

FunctionName read_callee(const proto::Callee& message) { return {message.name()}; }

Attr read_list(const proto::Attr& message) {
  const proto::AttrList& list = message.list();
  if (!list.tensor().empty()) return opaque(message, "a list of tensors");
  if (!list.s().empty()) return std::vector<std::string>(list.s().begin(), list.s().end());
  if (!list.f().empty()) return std::vector<float>(list.f().begin(), list.f().end());
  if (!list.b().empty()) return std::vector<bool>(list.b().begin(), list.b().end());
  if (!list.type().empty()) return map_to_vector(list.type(), read_dtype);
  if (!list.shape().empty()) return map_to_vector(list.shape(), read_shape);
  if (!list.func().empty()) return map_to_vector(list.func(), read_callee);
  return std::vector<std::int64_t>(list.i().begin(), list.i().end());
}

Attr read_tensor_attr(const proto::Attr& message, MemoryBudget& budget) {
  const DType dtype = read_dtype(message.tensor().dtype());
  if (is_plain(dtype) || dtype == DType::string) return read_tensor(message.tensor(), budget);
  return opaque(message, fmt::format("a tensor of {}", dtype));
}

/// Writes each kind of value that an Attr can hold.
struct AttrWriter {
  proto::Attr& message;

  void operator()(bool value) const { message.set_b(value); }
  void operator()(std::int64_t value) const { message.set_i(value); }
  void operator()(float value) const { message.set_f(value); }
  void operator()(const std::string& value) const { message.set_s(value); }
  void operator()(DType value) const { message.set_type(type_number(value)); }
  void operator()(const PartialShape& value) const { write_shape(value, *message.mutable_shape()); }
  void operator()(const Tensor& value) const { write_tensor(value, *message.mutable_tensor()); }
  void operator()(const FunctionName& value) const { message.mutable_func()->set_name(value.name); }
  void operator()(const OpaqueAttr& value) const {
    if (!message.ParseFromString(value.encoded)) throw error("{} is damaged", value.description);
  }
  template <class T>
  void operator()(const std::vector<T>& values) const {
    proto::AttrList& list = *message.mutable_list();
    for (const T& value : values) add(list, value);
  }

  static void add(proto::AttrList& list, bool value) { list.add_b(value); }
  static void add(proto::AttrList& list, std::int64_t value) { list.add_i(value); }
  static void add(proto::AttrList& list, float value) { list.add_f(value); }
  static void add(proto::AttrList& list, const std::string& value) { list.add_s(value); }
  static void add(proto::AttrList& list, DType value) { list.add_type(type_number(value)); }
  static void add(proto::AttrList& list, const PartialShape& value) {
    write_shape(value, *list.add_shape());
  }
  static void add(proto::AttrList& list, const FunctionName& value) {
    list.add_func()->set_name(value.name);
  }
};

}  // namespace

Attr read_attr(const proto::Attr& message, MemoryBudget& budget) {
  switch (message.value_case()) {
    case proto::Attr::kS:
      return message.s();
    case proto::Attr::kI:
      return message.i();
    case proto::Attr::kF:
      return message.f();
    case proto::Attr::kB:
      return message.b();
    case proto::Attr::kType:
      return read_dtype(message.type());
    case proto::Attr::kShape:
      return read_shape(message.shape());
    case proto::Attr::kTensor:
      return read_tensor_attr(message, budget);
    case proto::Attr::kFunc:
      return read_callee(message.func());
    case proto::Attr::kPlaceholder:
      return opaque(message, fmt::format("the function's attr '{}'", message.placeholder()));
    default:  // Early writers left an empty list out altogether.
      return read_list(message);
  }
}

void write_attr(const Attr& attr, proto::Attr& message) {
  std::visit(AttrWriter{message}, attr.variant());
}

}  // namespace sluice
