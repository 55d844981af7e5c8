/// tf.Examples as people write them.

#include <algorithm>

#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include <sluice/formats.h>

#include "core/support/errors.h"
#include "core/values/memory.h"
#include "formats/io/files.h"
#include "formats/io/proto_text.h"
#include "formats/io/recognise.h"
#include "sluice_example.pb.h"

namespace sluice {
namespace {

using ExampleJson = nlohmann::json;

/// null and [] are a feature without values.
void set_feature(const ExampleJson& given, proto::Feature& feature) {
  const ExampleJson items =
      given.is_array() || given.is_null() ? given : ExampleJson::array({given});
  const auto all = [&](auto test) {
    return std::all_of(items.begin(), items.end(),
                       [&](const ExampleJson& item) { return (item.*test)(); });
  };
  const auto is_int64 = [](const ExampleJson& item) {
    return item.is_boolean() ||
           (item.is_number_integer() && !(item.is_number_unsigned() && item > INT64_MAX));
  };
  if (all(&ExampleJson::is_string)) {
    for (const ExampleJson& item : items)
      feature.mutable_bytes_list()->add_value(item.get<std::string>());
  } else if (std::all_of(items.begin(), items.end(), is_int64)) {
    for (const ExampleJson& item : items)
      feature.mutable_int64_list()->add_value(item.is_boolean() ? std::int64_t{item.get<bool>()}
                                                                : item.get<std::int64_t>());
  } else if (all(&ExampleJson::is_number) && !all(&ExampleJson::is_number_integer)) {
    for (const ExampleJson& item : items)
      feature.mutable_float_list()->add_value(item.get<float>());
  } else {
    throw Error("its values are not all strings, all floats or all 64-bit integers");
  }
}

std::string example_of_plain_json(const ExampleJson& object) {
  proto::SequenceExample example;
  for (const auto& [key, value] : object.items()) {
    try {
      if (!value.is_array() || value.empty() || !value[0].is_array()) {
        set_feature(value, (*example.mutable_context()->mutable_feature())[key]);
        continue;
      }
      auto& list = (*example.mutable_feature_lists()->mutable_feature_list())[key];
      for (const ExampleJson& step : value) set_feature(step, *list.add_feature());
    } catch (const Error& failure) {
      throw in_context("the feature '" + key + "'", failure);
    }
  }
  return example.SerializeAsString();
}

template <class Message>
std::string example_of_protobuf_json(const ExampleJson& object) {
  Message example;
  const auto status = google::protobuf::util::JsonStringToMessage(object.dump(), &example);
  if (!status.ok())
    throw error("it is not an example in protobuf's JSON: {}", std::string(status.message()));
  return example.SerializeAsString();
}

/// A plain example has no object inside it.
std::string example_of_json(const ExampleJson& object) {
  if (!object.is_object())
    throw error("an example must be an object, but one is {}", object.type_name());
  if (std::none_of(object.begin(), object.end(),
                   [](const ExampleJson& value) { return value.is_object(); }))
    return example_of_plain_json(object);
  return object.contains("features") ? example_of_protobuf_json<proto::Example>(object)
                                     : example_of_protobuf_json<proto::SequenceExample>(object);
}

void add_json_examples(std::string_view text, std::vector<std::string>& examples) try {
  const auto limit_depth = [](int depth, ExampleJson::parse_event_t /*event*/,
                              ExampleJson& /*parsed*/) {
    if (depth > 16) throw Error("it is nested more deeply than any example");
    return true;
  };
  const ExampleJson json = ExampleJson::parse(text, limit_depth);
  for (const ExampleJson& object : json.is_array() ? json : ExampleJson::array({json}))
    examples.push_back(example_of_json(object));
} catch (const ExampleJson::exception& failure) {
  const std::string_view message = failure.what();
  throw error("it is not JSON: {}", message.substr(message.find(']') + 2))
      .with_fix(R"(write an example as {"age": 41, "city": "Oslo"})");
}

std::vector<std::string> examples_of_json(std::string_view text) {
  std::vector<std::string> examples;
  if (!ExampleJson::accept(text.substr(0, text.find('\n')))) {
    add_json_examples(text, examples);
    return examples;
  }
  for (std::size_t number = 1; !text.empty(); ++number) {
    try {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (line.find_first_not_of(" \t\r") != std::string_view::npos)
        add_json_examples(line, examples);
    } catch (const Error& failure) {
      throw in_context(fmt::format("line {}", number), failure);
    }
  }
  return examples;
}

template <class Message>
std::string example_of_text(std::string_view text) {
  Message example;
  if (const auto fault = parse_proto_text(text, UnknownFields::refused, example)) {
    throw error("it is neither JSON nor an example in protobuf's text: {}", *fault)
        .with_fix(R"(write an example as {"age": 41, "city": "Oslo"})");
  }
  return example.SerializeAsString();
}

}  // namespace

Tensor parse_examples(std::string_view text) {
  const std::optional<std::string> recoded = recode_as_utf8(text);
  if (recoded) text = *recoded;
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) throw Error("it holds no example");
  if (text[start] == '{' || text[start] == '[') return Tensor::of(examples_of_json(text));
  const bool is_sequence =
      std::min(text.find("context"), text.find("feature_lists")) < text.find("features");
  return Tensor::of({is_sequence ? example_of_text<proto::SequenceExample>(text)
                                 : example_of_text<proto::Example>(text)});
}

Tensor load_examples(const std::filesystem::path& path) try {
  return parse_examples(read_file(path, default_memory_limit() / 32));  // As JSON it takes more.
} catch (...) {
  throw failure_to_read(path);
}

}  // namespace sluice
