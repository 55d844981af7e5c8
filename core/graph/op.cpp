#include "core/graph/op.h"

#include <algorithm>
#include <optional>

#include "core/support/errors.h"
#include "core/values/dispatch.h"

namespace sluice {
namespace {

/// A damaged count must not be able to exhaust memory.
constexpr std::int64_t max_values_in_arg = 1 << 20;

bool strip(std::string_view& text, std::string_view prefix, std::string_view suffix) {
  if (!text.starts_with(prefix) || !text.ends_with(suffix)) return false;
  text = text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
  return true;
}

bool is_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  });
}

Op::Arg parse_arg(const std::string& op, std::string_view text) {
  Op::Arg arg;
  const std::size_t colon = text.find(": ");
  arg.name = text.substr(0, colon);
  std::string_view type = colon == std::string_view::npos ? "" : text.substr(colon + 2);
  arg.is_ref = strip(type, "Ref(", ")");
  arg.is_type_list = strip(type, "", "...");
  if (const std::size_t times = type.find(" * "); times != std::string_view::npos) {
    arg.count_attr = type.substr(0, times);
    type.remove_prefix(times + 3);
  }
  if (!is_word(arg.name) || !is_word(type)) {
    throw error("the op {} has the malformed argument \"{}\"", op, text)
        .with_fix(R"(write it as "x: T", "x: int32", "xs: N * T" or "xs: Tin...")");
  }
  if (type[0] >= 'a') arg.dtype = dtype_named(type).value_or(DType::unknown);
  if (arg.dtype == DType::unknown) arg.type_attr = type;
  return arg;
}

/// How many values an argument stands for, if the attrs say.
std::optional<std::size_t> count_of(const Op::Arg& arg, const Attrs& attrs) {
  if (arg.is_type_list) {
    if (attrs.find(arg.type_attr) == nullptr) return std::nullopt;
    return attrs.get<std::vector<DType>>(arg.type_attr).size();
  }
  if (arg.count_attr.empty()) return 1;
  if (attrs.find(arg.count_attr) == nullptr) return std::nullopt;
  const std::int64_t count = attrs.get<std::int64_t>(arg.count_attr);
  if (count < 0 || count > max_values_in_arg) {
    throw error("the attr '{}' is {}, outside [0, {}]", arg.count_attr, count, max_values_in_arg);
  }
  return count;
}

std::size_t required_count_of(const Op::Arg& arg, const Attrs& attrs) {
  if (const auto count = count_of(arg, attrs)) return *count;
  throw error("the attr '{}' is missing", arg.is_type_list ? arg.type_attr : arg.count_attr);
}

DType type_of(const Op::Arg& arg, const Attrs& attrs, std::size_t index) {
  if (arg.type_attr.empty()) return arg.dtype;
  return arg.is_type_list ? attrs.get<std::vector<DType>>(arg.type_attr)[index]
                          : attrs.get<DType>(arg.type_attr);
}

}  // namespace

Op::Op(OpDef def, Role role) : def_(std::move(def)), role_(role) {
  const auto parse = [&](const std::string& text) { return parse_arg(def_.name, text); };
  inputs_ = map_to_vector(def_.inputs, parse);
  outputs_ = map_to_vector(def_.outputs, parse);
}

std::shared_ptr<const Op> Op::unknown(std::string name, std::vector<std::string> port_names) {
  auto op = std::make_shared<Op>(OpDef{.name = std::move(name), .stateful = true}, Role::unknown);
  op->unknown_port_names_ = std::move(port_names);
  return op;
}

std::vector<std::size_t> Op::input_counts(const Attrs& attrs, std::size_t total) const {
  // Lists whose lengths the attrs do not give share the spare inputs equally.
  std::size_t fixed = 0;
  std::size_t open = 0;
  for (const Arg& arg : inputs_) {
    const auto count = count_of(arg, attrs);
    fixed += count.value_or(0);
    open += count ? 0 : 1;
  }
  if (total < fixed || (open == 0 ? total != fixed : (total - fixed) % open != 0)) {
    throw error("it has {} inputs, but the op takes {}{}: ({})", total,
                open == 0 ? "" : "at least ", fixed, joined(def_.inputs));
  }
  const std::size_t share = (total - fixed) / std::max<std::size_t>(open, 1);
  return map_to_vector(inputs_,
                       [&](const Arg& arg) { return count_of(arg, attrs).value_or(share); });
}

void Op::complete(Attrs& attrs, std::span<const Value> inputs) const {
  const std::vector<std::size_t> counts = input_counts(attrs, inputs.size());
  const auto lacks = [&](std::string_view name) {
    return !name.empty() && attrs.find(name) == nullptr;
  };
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Arg& arg = inputs_[i];
    const std::span<const Value> given = inputs.first(counts[i]);
    inputs = inputs.subspan(counts[i]);
    if (lacks(arg.count_attr)) attrs.set(arg.count_attr, given.size());
    if (!lacks(arg.type_attr)) continue;
    if (arg.is_type_list) {
      std::vector<DType> dtypes = map_to_vector(given, &Value::dtype);
      attrs.set(arg.type_attr, std::move(dtypes));
    } else if (!given.empty() && given[0].dtype() != DType::unknown) {
      attrs.set(arg.type_attr, given[0].dtype());
    }
  }
  for (const auto& [name, value] : def_.defaults) {
    if (lacks(name)) attrs.set(name, value);
  }
}

std::vector<ValueType> Op::input_types(const Attrs& attrs, std::size_t count) const {
  const std::vector<std::size_t> counts = input_counts(attrs, count);
  std::vector<ValueType> types;
  types.reserve(count);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Arg& arg = inputs_[i];
    const bool is_known = arg.type_attr.empty() || attrs.find(arg.type_attr) != nullptr;
    for (std::size_t j = 0; j < counts[i]; ++j) {
      types.push_back(
          {.dtype = is_known ? type_of(arg, attrs, j) : DType::unknown, .is_ref = arg.is_ref});
    }
  }
  return types;
}

std::vector<ValueType> Op::output_types(const Attrs& attrs) const {
  std::vector<ValueType> types;
  for (const Arg& arg : outputs_) {
    for (std::size_t j = 0, count = required_count_of(arg, attrs); j < count; ++j) {
      types.push_back({.dtype = type_of(arg, attrs, j), .is_ref = arg.is_ref});
    }
  }
  return types;
}

std::vector<std::string> Op::port_names(const Attrs& attrs) const {
  std::vector<std::string> names = unknown_port_names_;
  for (const Arg& arg : outputs_) {
    for (std::size_t j = 0, count = required_count_of(arg, attrs); j < count; ++j) {
      names.push_back(fmt::format("{}:{}", arg.name, j));
    }
  }
  return names;
}

}  // namespace sluice
