#include "output/json.h"

#include <array>
#include <charconv>
#include <cmath>

#include <nlohmann/json.hpp>

namespace sluice::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// An unknown size is null, and so is a shape of unknown rank.
Json json_of(const PartialShape& shape) {
  if (!shape.has_rank()) return nullptr;
  Json sizes = Json::array();
  for (const std::int64_t size : shape.sizes()) sizes.push_back(size < 0 ? Json() : Json(size));
  return sizes;
}

Json json_of_values_named(const std::vector<Value>& values) {
  Json list = Json::array();
  for (const Value value : values) {
    const ValueType type = declared_type(value);
    list.push_back({{"name", value.name()},
                    {"op", value.node().op()},
                    {"dtype", to_string(type.dtype)},
                    {"shape", json_of(type.shape)}});
  }
  return list;
}

/// JSON has no numbers for these, so they are strings.
Json json_of_number(double number) {
  if (std::isnan(number)) return "nan";
  if (std::isinf(number)) return number > 0 ? "inf" : "-inf";
  return number;
}

/// The double with a float's shortest digits: 0.1, rather than 0.10000000149011612.
double with_same_digits(float number) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  double wide = number;
  std::from_chars(digits.data(), end, wide);
  return wide;
}

Json json_of_values(const Tensor& tensor) {
  Json values = Json::array();
  const auto add_all = [&](auto elements) {
    for (const auto& element : elements) values.push_back(element);
  };
  switch (tensor.dtype()) {
    case DType::float16:
    case DType::bfloat16:
      return json_of_values(tensor.converted(DType::float32));
    case DType::float32:
      for (const float x : tensor.values<float>()) {
        values.push_back(json_of_number(with_same_digits(x)));
      }
      break;
    case DType::float64:
      for (const double x : tensor.values<double>()) values.push_back(json_of_number(x));
      break;
    case DType::complex64:
      for (const float x : std::span(static_cast<const float*>(tensor.data()), 2 * tensor.size())) {
        values.push_back(json_of_number(with_same_digits(x)));
      }
      break;
    case DType::complex128:
      for (const auto x : std::span(static_cast<const double*>(tensor.data()), 2 * tensor.size())) {
        values.push_back(json_of_number(x));
      }
      break;
    case DType::boolean:
      add_all(tensor.values<bool>());
      break;
    case DType::string:
      add_all(tensor.values<std::string>());
      break;
    case DType::uint64:
      add_all(tensor.values<std::uint64_t>());
      break;
    case DType::resource:
    case DType::variant:
      values.push_back(to_string(tensor));
      break;
    default:
      add_all(tensor.converted(DType::int64).values<std::int64_t>());
  }
  return values;
}

Json json_of_types(const std::vector<ValueType>& types) {
  Json all = Json::array();
  for (const ValueType& type : types) {
    all.push_back({{"dtype", to_string(type.dtype)}, {"shape", json_of(type.shape)}});
  }
  return all;
}

Json json_of_loops(const std::vector<LoopMemory>& loops) {
  Json all = Json::array();
  for (const LoopMemory& memory : loops) {
    all.push_back({{"loop", memory.loop},
                   {"per_trip", json_of_types(memory.per_trip)},
                   {"snapshots", memory.snapshots},
                   {"per_snapshot", json_of_types(memory.per_snapshot)}});
  }
  return all;
}

}  // namespace

std::string results_json(const std::vector<Fetch>& fetches, const std::vector<Tensor>& results) {
  Json all = Json::object();
  for (std::size_t i = 0; i < fetches.size(); ++i) {
    Json& one = all[fetches[i].name];
    one["dtype"] = to_string(results[i].dtype());
    one["shape"] = json_of(results[i].shape());
    if (fetches[i].file.empty()) {
      one["values"] = json_of_values(results[i]);
    } else {
      one["file"] = fetches[i].file;
    }
  }
  return json_line({{"fetches", std::move(all)}});
}

std::string timings_json(const Timings& timings, std::size_t runs,
                         const std::optional<Profile>& profile) {
  Json json;
  for (const auto& [name, seconds] : timings) json[name + "_seconds"] = seconds;
  json["runs"] = runs;
  if (!profile) return json_line(json);
  for (const auto& [name, op] : profile->ops) {
    json["ops"][name] = {{"seconds", op.time.count()}, {"calls", op.calls}};
  }
  for (const auto& [name, frame] : profile->frames) {
    json["frames"][name] = {{"seconds", frame.time.count()},
                            {"sequential_iterations", frame.sequential_iterations},
                            {"compiled_iterations", frame.compiled_iterations},
                            {"dataflow_iterations", frame.dataflow_iterations}};
  }
  return json_line(json);
}

std::string comparison_json(const Comparison& comparison) {
  Json columns = Json::array();
  for (const Comparison::Column& column : comparison.columns) {
    Json differences = Json::object();
    for (std::size_t i = 0; i < comparison.tensors.size(); ++i) {
      differences[comparison.tensors[i]] = json_of_number(column.differences[i]);
    }
    columns.push_back({{"title", column.title},
                       {"nodes", column.nodes},
                       {"functions", column.functions},
                       {"frames", column.frames},
                       {"iterations", column.iterations},
                       {"live_tokens", column.live_tokens},
                       {"dead_tokens", column.dead_tokens},
                       {"most_in_flight", column.most_in_flight},
                       {"stored_values", column.stored_values},
                       {"peak_memory", column.peak_memory},
                       {"seconds", column.seconds},
                       {"never_entered", column.never_entered},
                       {"differences", std::move(differences)}});
  }
  const auto& disagreement = comparison.disagreement;
  return json_line({{"agree", !disagreement},
                    {"disagreement", disagreement ? Json(*disagreement) : Json()},
                    {"columns", std::move(columns)}});
}

std::string summary_json(const Model& model, const Summary& summary,
                         const std::vector<LoopMemory>& loops, const std::string& command,
                         const std::optional<std::string>& listing) {
  Json regions = Json::array();
  for (const Region& region : summary.regions) {
    regions.push_back({{"kind", to_string(region.kind)},
                       {"name", region.name},
                       {"op", region.op},
                       {"depth", region.depth},
                       {"node_count", region.node_count}});
  }
  Json signatures = Json::object();
  for (const auto& [key, signature] : model.signatures()) {
    signatures[key] = {{"inputs", signature.inputs}, {"outputs", signature.outputs}};
  }
  Json json = {{"node_count", summary.node_count},
               {"function_count", summary.function_count},
               {"signatures", std::move(signatures)},
               {"inputs", json_of_values_named(summary.inputs)},
               {"outputs", json_of_values_named(summary.outputs)},
               {"likely_outputs", json_of_values_named(likely_outputs(model.graph()))},
               {"variables", json_of_values_named(summary.variables)},
               {"regions", std::move(regions)},
               {"loop_memory", json_of_loops(loops)},
               {"ops", summary.op_counts},
               {"unsupported_ops", summary.unsupported_op_counts},
               {"fault", summary.fault ? Json(summary.fault->what()) : Json()},
               {"command", command.empty() ? Json() : Json(command)}};
  if (listing) json["listing"] = *listing;
  return json_line(json);
}

}  // namespace sluice::cli
