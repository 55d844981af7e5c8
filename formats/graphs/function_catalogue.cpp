#include "formats/graphs/function_catalogue.h"

#include <algorithm>

#include "core/support/errors.h"
#include "formats/io/files.h"

namespace sluice {
namespace {

/// The values of a polymorphic function's attrs.
using Bindings = std::map<std::string, proto::Attr>;

/// A function that calls itself with other attrs each time must not be specialised for ever.
constexpr std::size_t max_specialised = 1000;

Bindings bind_attrs(const proto::Signature& signature, const Repeated<proto::NamedAttr>& attrs) {
  Bindings bindings;
  for (const auto& parameter : signature.attr()) {
    if (parameter.has_default_value()) bindings[parameter.name()] = parameter.default_value();
    for (const proto::NamedAttr& attr : attrs) {
      if (attr.key() == parameter.name()) bindings[parameter.name()] = attr.value();
    }
  }
  return bindings;
}

const proto::Attr& bound_value(const Bindings& bindings, const std::string& name) {
  const auto found = bindings.find(name);
  if (found == bindings.end()) throw error("the call gives no value to its attr '{}'", name);
  return found->second;
}

void substitute(Repeated<proto::NamedAttr>& attrs, const Bindings& bindings) {
  for (proto::NamedAttr& attr : attrs) {
    proto::Attr& value = *attr.mutable_value();
    if (value.has_placeholder()) {
      value = bound_value(bindings, value.placeholder());
    } else if (value.has_func()) {
      substitute(*value.mutable_func()->mutable_attr(), bindings);
    } else if (value.has_list()) {
      for (auto& callee : *value.mutable_list()->mutable_func()) {
        substitute(*callee.mutable_attr(), bindings);
      }
    }
  }
}

void fix_types(Repeated<proto::Signature::Arg>& args, const Bindings& bindings) {
  for (proto::Signature::Arg& arg : args) {
    if (!arg.number_attr().empty() || !arg.type_list_attr().empty()) {
      throw error("its argument '{}' is a list, which is not supported", arg.name())
          .with_fix("give the function an argument for each value");
    }
    if (!arg.type_attr().empty()) arg.set_type(bound_value(bindings, arg.type_attr()).type());
    arg.clear_type_attr();
  }
}

}  // namespace

FunctionCatalogue::FunctionCatalogue(const proto::Library& library) {
  for (const proto::Function& function : library.function()) {
    const std::string& name = function.signature().name();
    const auto [first, is_new] = by_name_.emplace(name, &function);
    if (!is_new && first->second->SerializeAsString() != function.SerializeAsString()) {
      throw error("two different functions are named '{}'", name).with_fix("rename one of them");
    }
  }
  for (const auto& pair : library.gradient()) {
    gradients_.emplace(pair.function_name(), &pair.gradient_func());
  }
  for (const auto& pair : library.registered_gradients()) {
    registered_.emplace(pair.registered_op_type(), &pair.gradient_func());
  }
}

const proto::Signature& FunctionCatalogue::require(std::string_view name,
                                                   const Repeated<proto::NamedAttr>& attrs) {
  return enqueue(resolve(name, attrs));
}

const proto::Signature& FunctionCatalogue::require_directly(std::string_view name,
                                                            const Repeated<proto::NamedAttr>& attrs,
                                                            const OpRegistry& ops) {
  const proto::Function& function = resolve(name, attrs);
  const auto is_stateful = [&](const proto::Node& node) {
    const OpDef* op = ops.find(node.op());
    return op != nullptr && op->stateful;
  };
  if (!function.signature().is_stateful() &&
      std::ranges::none_of(function.node_def(), is_stateful)) {
    return enqueue(function);
  }
  const auto [entry, is_new] = called_directly_.try_emplace(&function, function);
  if (is_new) {
    entry->second.mutable_signature()->set_is_stateful(true);
    add_under_fresh_name(entry->second, function.signature().name());
    running_all_effects_.insert(&entry->second);
  }
  return enqueue(entry->second);
}

const std::string* FunctionCatalogue::gradient_of(std::string_view name) const {
  return gradients_.contains(name) ? gradients_.at(name) : nullptr;
}

const std::string* FunctionCatalogue::registered_for(std::string_view rule) const {
  return registered_.contains(rule) ? registered_.at(rule) : nullptr;
}

const proto::Function& FunctionCatalogue::resolve(std::string_view name,
                                                  const Repeated<proto::NamedAttr>& attrs) try {
  const proto::Function& function = *by_name_.at(name);
  return function.signature().attr().empty() ? function : specialised(function, attrs);
} catch (const Error& failure) {
  throw in_function(name, failure);
}

const proto::Signature& FunctionCatalogue::enqueue(const proto::Function& function) {
  if (required_.insert(&function).second) unread_.push_back(&function);
  return function.signature();
}

void FunctionCatalogue::add_under_fresh_name(proto::Function& copy, const std::string& stem) {
  proto::Signature& signature = *copy.mutable_signature();
  for (std::size_t number = specialised_.size() + called_directly_.size();
       contains(signature.name()); ++number) {
    signature.set_name(fmt::format("{}_{}", stem, number));
  }
  by_name_.emplace(signature.name(), &copy);
}

const proto::Function* FunctionCatalogue::next_to_read() {
  if (unread_.empty()) return nullptr;
  const proto::Function* function = unread_.front();
  unread_.pop_front();
  return function;
}

const proto::Function& FunctionCatalogue::specialised(const proto::Function& original,
                                                      const Repeated<proto::NamedAttr>& attrs) {
  const Bindings bindings = bind_attrs(original.signature(), attrs);
  proto::Callee call;
  call.set_name(original.signature().name());
  for (const auto& [key, value] : bindings) {
    proto::NamedAttr& attr = *call.add_attr();
    attr.set_key(key);
    *attr.mutable_value() = value;
  }
  const auto [entry, is_new] = specialised_.try_emplace(call.SerializeAsString(), original);
  proto::Function& function = entry->second;
  if (!is_new) return function;
  if (specialised_.size() > max_specialised || entry->first.size() > original.ByteSizeLong() << 4) {
    throw Error("it is called with ever more attrs").with_fix("give it fixed types");
  }

  proto::Signature& signature = *function.mutable_signature();
  signature.clear_attr();
  fix_types(*signature.mutable_input_arg(), bindings);
  fix_types(*signature.mutable_output_arg(), bindings);
  for (proto::Node& node : *function.mutable_node_def()) substitute(*node.mutable_attr(), bindings);
  add_under_fresh_name(function, call.name());
  return function;
}

}  // namespace sluice
