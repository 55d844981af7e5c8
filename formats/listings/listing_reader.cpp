/// Reads a listing in three steps: each line alone (listing_line.h), then the names into edges, and
/// then the nodes into a Graph in order (parsed_graph.h).

#include "formats/listings/listing_reader.h"

#include <deque>
#include <unordered_map>

#include "core/ops/shape_inference.h"
#include "core/support/errors.h"
#include "formats/graphs/parsed_graph.h"
#include "formats/listings/listing_line.h"
#include "formats/listings/misspelt_attrs.h"
#include "formats/listings/older_listings.h"
#include "formats/tensors/attr_proto.h"

namespace sluice {
namespace {

Error on_line(std::size_t number, const Error& failure) {
  return failure.with_problem(fmt::format("line {}: {}", number, failure.problem()));
}

/// Sets the attr that gives the types of an op's only output or list, such as Cast's DstT, unless
/// the line gives that too.
void take_attr_from_types(const OpDef& def, const std::vector<DType>& dtypes, Attrs& attrs) {
  if (def.outputs.size() != 1 || dtypes.empty()) return;
  std::string key = def.outputs[0].substr(def.outputs[0].find(": ") + 2);
  const bool is_list = key.ends_with("...");
  key.resize(key.size() - (is_list ? 3 : 0));
  const bool is_attr = key.find_first_of("*(") == std::string::npos && key != to_string(dtypes[0]);
  if (is_attr && attrs.find(key) == nullptr)
    attrs.set(key, is_list ? Attr(dtypes) : Attr(dtypes[0]));
}

/// Fills in the attrs that a line may leave out, and lets a whole number stand for a float.
void complete_attrs(ParsedNode& node, const std::vector<ValueType>& types) {
  Attrs& attrs = node.spec.attrs;
  take_attr_from_types(node.op->def(), node.declared_outputs, attrs);
  const Attr* value = node.op->role() == Role::constant ? attrs.find("value") : nullptr;
  if (value != nullptr && value->get_if<Tensor>() != nullptr && attrs.find("dtype") == nullptr) {
    attrs.set("dtype", value->get_if<Tensor>()->dtype());
  }
  if (node.op->role() == Role::placeholder && attrs.find("shape") == nullptr) {
    if (types.empty())
      throw Error("it has no type").with_fix("give it one: x: float32[] = Placeholder()");
    attrs.set("shape", types[0].shape);
  }
  for (const auto& [key, usual] : node.op->def().defaults) {
    const Attr* given = attrs.find(key);
    const auto* whole = given != nullptr ? given->get_if<std::int64_t>() : nullptr;
    if (whole != nullptr && usual.get_if<float>() != nullptr)
      attrs.set(key, static_cast<double>(*whole));
  }
}

void check_types(const Node& node, const std::vector<ValueType>& declared) {
  if (declared.empty()) return;
  if (std::ssize(declared) != node.output_count()) {
    throw error_at(node, "it has {} outputs, but {} types are given", node.output_count(),
                   declared.size())
        .with_fix("give a type for each, or none");
  }
  for (const Value output : node.outputs()) {
    const ValueType& type = declared[output.port()];
    // Any other shape is only what was once inferred.
    const Tensor* value = role_of(node) == Role::constant ? constant_value(output) : nullptr;
    if (type.dtype == output.dtype() &&
        (value == nullptr || type.shape.is_compatible_with(value->shape())))
      continue;
    throw error_at(node, "'{}' is said to be {}{}, but is {}", output.name(), type.dtype,
                   type.shape, value != nullptr ? describe(*value) : to_string(output.dtype()))
        .with_fix("correct the type, or leave it out");
  }
}

/// The lines of the graph, or of one function.
class ListedBody {
 public:
  explicit ListedBody(const OpRegistry& ops) : ops_(ops) {}

  void add_node(ListedLine line, std::size_t number) {
    const auto [first, is_new] =
        positions_.emplace(line.spec.name, static_cast<int>(lines_.size()));
    if (!is_new) {
      throw error("the name '{}' is taken by line {}", line.spec.name, lines_[first->second].number)
          .with_fix("rename one of the two");
    }
    lines_.push_back({std::move(line), number});
  }
  void add_argument(const std::string& name, DType dtype, std::size_t number) {
    add_node({.spec = {.op = "_Arg", .attrs = {{"T", dtype}}, .name = name}}, number);
    ++arg_count_;
  }
  void set_results(ListedLine line, std::size_t number) { results_ = {std::move(line), number}; }
  bool has_results() const { return results_.number != 0; }

  /// Gives the nodes to build(ParsedGraph).
  template <class F>
  void build(F build) {
    ParsedGraph parsed;
    parsed.arg_count = arg_count_;
    for (Numbered& line : lines_)
      at_line(line.number, [&] { parsed.nodes.push_back(parsed_node(line.text)); });
    at_line(results_.number, [&] { add_results(parsed); });
    at_line(results_.number, [&] { build(std::move(parsed)); });
  }

  /// Checks what has been built, once the library has every function.
  void check(const Graph& graph, const Library& library) const {
    for (const Node* node : graph.nodes()) {
      const Numbered& line = lines_[positions_.at(node->name())];
      at_line(line.number, [&] {
        check_types(*node, line.text.types);
        if (role_of(*node) == Role::enter) name_of_frame(*node);
        if (is_functional(role_of(*node))) check_callees(*node, library);
      });
    }
  }

  /// Runs a step. An Error gets the line of the node that it blames, or else the one given.
  template <class F>
  void at_line(std::size_t number, F step) const try {
    step();
  } catch (const Error& failure) {
    const auto blamed = positions_.find(failure.node());
    if (blamed != positions_.end()) number = lines_[blamed->second].number;
    throw number == 0 ? failure : on_line(number, failure);
  }

 private:
  struct Numbered {
    ListedLine text = {};
    std::size_t number = 0;
  };

  static const std::string& name_of_frame(const Node& enter) {
    return enter.attr<std::string>("frame_name");
  }

  ParsedNode parsed_node(ListedLine& line) const {
    ParsedNode node{.spec = std::move(line.spec)};
    node.op = Op::find(ops_, node.spec.op).get();
    for (const ValueType& type : line.types) node.declared_outputs.push_back(type.dtype);
    if (node.op != nullptr) {
      complete_attrs(node, line.types);
    } else if (line.types.empty()) {
      reject_if_misspelt(node.spec.op);
    }
    for (const ListedInput& input : line.inputs) {
      if (input.port == ListedInput::control) {
        node.control_inputs.push_back(position_of(input.node));
      } else {
        node.inputs.push_back({position_of(input.node), input.port});
      }
    }
    return node;
  }

  void add_results(ParsedGraph& parsed) const {
    for (const ListedInput& result : results_.text.inputs) {
      if (result.port == ListedInput::control) {
        parsed.effects.push_back(position_of(result.node));
      } else {
        parsed.results.push_back({result.node, {position_of(result.node), result.port}});
      }
    }
  }

  int position_of(const std::string& name) const {
    if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
    NearestName nearest(name);
    for (const auto& entry : positions_) nearest.consider(entry.first);
    throw error("there is no node named '{}'", name)
        .with_fix(nearest.suggestion("add a line for it"));
  }

  /// An op that Sluice lacks is listed with its types, so one without them is likely a typo.
  void reject_if_misspelt(const std::string& op) const {
    NearestName nearest(op);
    for (const std::string& name : ops_.names()) nearest.consider(name);
    if (nearest.best().empty()) return;
    throw error("there is no op named '{}'", op).with_fix(nearest.suggestion(""));
  }

  const OpRegistry& ops_;
  std::vector<Numbered> lines_;
  std::unordered_map<std::string, int> positions_;
  int arg_count_ = 0;
  Numbered results_;
};

class ListingReader {
 public:
  ListingReader(std::string_view text, const OpRegistry& ops, const LoadOptions& options)
      : graph_(ops), top_(ops), budget_(budget_for(options)) {
    data_of(graph_).set_provenance(
        std::make_shared<detail::Provenance>(detail::Provenance{.is_from_file = true}));
    read_lines(text);
  }

  const GuessedOutputs& guesses() const { return guesses_; }
  Graph graph() && {
    build();
    return std::move(graph_);
  }

 private:
  void read_lines(std::string_view text) {
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
      try {
        add(read_listed_line(text.substr(0, end)), number);
      } catch (const Error& failure) {
        throw on_line(number, failure);
      }
      text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
    }
    if (open_ != nullptr) {
      throw on_line(open_->line, error("the function '{}' has no '}}' to end it", open_->name));
    }
  }

  struct ListedFunction {
    std::string name;
    std::size_t line;
    ListedBody body;
  };

  void add(ListedLine line, std::size_t number) {
    using Kind = ListedLine::Kind;
    if (line.kind == Kind::blank) return;
    const bool has_returned = open_ != nullptr && open_->body.has_results();
    if (has_returned != (line.kind == Kind::end_of_function) ||
        (line.kind == Kind::function && open_ != nullptr) ||
        (line.kind == Kind::results && open_ == nullptr)) {
      throw Error("this line is out of place")
          .with_fix("a function is its first line, its nodes, return (...) and }, in that order");
    }
    if (line.kind == Kind::node) {
      guesses_.consider(line, open_ != nullptr, graph_.ops());
      decode_opaque_attrs(line.spec.attrs);
      count_constants(line.spec.attrs);
      warn_of_misspelt_attrs(line.spec, number);
      (open_ != nullptr ? open_->body : top_).add_node(std::move(line), number);
    } else if (line.kind == Kind::function) {
      open_ = &functions_.emplace_back(
          ListedFunction{line.spec.name, number, ListedBody(graph_.ops())});
      for (std::size_t i = 0; i < line.inputs.size(); ++i)
        open_->body.add_argument(line.inputs[i].node, line.types[i].dtype, number);
    } else if (line.kind == Kind::results) {
      open_->body.set_results(std::move(line), number);
    } else {
      open_ = nullptr;
    }
  }

  void warn_of_misspelt_attrs(const NodeSpec& node, std::size_t number) const {
    const OpDef* op = graph_.ops().find(node.op);
    if (op == nullptr) return;
    for (const auto& [given, meant] : find_misspelt_attrs(*op, node.attrs)) {
      warn(fmt::format("line {}: {} has no attr '{}', so that is ignored; did you mean '{}'?",
                       number, node.op, given, meant));
    }
  }

  /// A listing from an earlier release has float16 constants, and others that it lacked, as opaque.
  void decode_opaque_attrs(Attrs& attrs) const {
    for (const Attrs::Entry& attr : Attrs(attrs)) {
      const auto* opaque = attr.value.get_if<OpaqueAttr>();
      proto::Attr message;
      if (opaque != nullptr && message.ParseFromString(opaque->encoded) && message.has_tensor()) {
        attrs.set(attr.name, read_attr(message, *budget_));
      }
    }
  }

  void count_constants(const Attrs& attrs) {
    for (const Attrs::Entry& attr : attrs) {
      const auto* tensor = attr.value.get_if<Tensor>();
      if (tensor != nullptr)
        budget_->check(constant_bytes_ += tensor->size() * size_of(tensor->dtype()));
    }
  }

  void build() {
    top_.build([&](ParsedGraph parsed) { build_graph(std::move(parsed), graph_); });
    for (ListedFunction& listed : functions_) {
      Function function(listed.name, graph_);
      listed.body.build([&](ParsedGraph parsed) { build_function(std::move(parsed), function); });
      if (data_of(graph_).add_function(std::move(function)).name == listed.name) continue;
      throw on_line(
          listed.line,
          error("an op or another function is named '{}'", listed.name).with_fix("rename it"));
    }
    const Library& library = data_of(graph_).library();
    for (const ListedFunction& listed : functions_) {
      listed.body.check(find_function(library, listed.name).body, library);
    }
    top_.check(graph_, library);
    top_.at_line(0, [&] { infer_shapes(graph_); });
  }

  Graph graph_;
  ListedBody top_;
  std::deque<ListedFunction> functions_;
  ListedFunction* open_ = nullptr;
  GuessedOutputs guesses_;
  MemoryBudget::Owner budget_;
  std::size_t constant_bytes_ = 0;
};

}  // namespace

Graph read_listing(std::string_view text, const OpRegistry& ops, const LoadOptions& options) {
  ListingReader reader(text, ops, options);
  if (!reader.guesses().are_possible()) return std::move(reader).graph();
  try {
    reader.guesses().expect_unambiguous();
    return std::move(reader).graph();
  } catch (const Error& failure) {
    Graph graph = ListingReader(text, Op::without_recent(ops), options).graph();
    warn(fmt::format(
        "the listing seems to be from Sluice 0.1.0, and is read with only its ops, since {}",
        failure.problem()));
    return graph;
  }
}

}  // namespace sluice
