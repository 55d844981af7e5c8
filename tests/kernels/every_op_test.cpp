/// Sweeps over all the registered ops, with inputs that most of them were not written for.

#include <map>
#include <optional>
#include <random>
#include <set>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

/// An input or output of a signature: "values: N * T".
struct SweptArg {
  explicit SweptArg(const std::string& text)
      : type(text.substr(text.find_last_of(" (") + 1)),
        is_ref(text.find("Ref(") != std::string::npos),
        is_list(text.ends_with("...")),
        count(text.find('*') != std::string::npos ? 2 : 1) {
    type.resize(std::min(type.size(), type.find_first_of(".)")));
    for (int number = 1; number <= static_cast<int>(DType::uint64); ++number) {
      if (to_string(static_cast<DType>(number)) == type) fixed = static_cast<DType>(number);
    }
  }

  std::string type;
  bool is_ref, is_list;
  int count;
  std::optional<DType> fixed;
};

std::vector<SweptArg> args_in(const OpDef& op) {
  std::vector<SweptArg> args(op.inputs.begin(), op.inputs.end());
  for (const std::string& output : op.outputs) args.emplace_back(output);
  return args;
}

std::set<std::string> type_attrs_of(const OpDef& op) {
  std::set<std::string> names;
  for (const SweptArg& arg : args_in(op)) {
    if (!arg.fixed) names.insert(arg.type);
  }
  return names;
}

/// One op, with one of its type attrs set to a given type and the rest to int32.
struct SweptOp {
  DType type_of(const SweptArg& arg) const {
    return arg.fixed.value_or(arg.type == attr ? dtype : DType::int32);
  }

  /// Adds the node, with input(type) for each input that is no ref.
  const Node& add_to(Graph& graph, const std::function<Value(DType)>& input) const {
    Attrs attrs = {{"shape", PartialShape()}, {"num", 2},
                   {"num_split", 2},          {"seq_dim", 1},
                   {"message", ""},           {"mode", "SYMMETRIC"},
                   {"element_dtype", dtype},  {"elem_type", dtype}};
    for (const SweptArg& arg : args_in(op)) {
      if (!arg.fixed)
        attrs.set(arg.type, arg.is_list ? Attr(std::vector{type_of(arg)}) : Attr(type_of(arg)));
    }
    std::vector<Value> inputs;
    for (const std::string& text : op.inputs) {
      const SweptArg arg(text);
      const Attrs variable = {
          {"dtype", type_of(arg)}, {"shape", PartialShape()}, {"shared_name", "v"}};
      for (int i = 0; i < arg.count; ++i) {
        inputs.push_back(arg.is_ref ? graph.add({"VariableV2", {}, variable}).output()
                                    : input(type_of(arg)));
      }
    }
    return graph.add({op.name, inputs, attrs});
  }

  const OpDef& op;
  std::string attr;
  DType dtype;
};

/// Calls `check` for each type attr of each op, set to each of the types.
void sweep_ops(const std::vector<DType>& dtypes, const std::function<void(const SweptOp&)>& check) {
  const OpRegistry ops = standard_ops();
  for (const std::string& name : ops.names()) {
    for (const std::string& attr : type_attrs_of(*ops.find(name))) {
      for (const DType dtype : dtypes) {
        BOOST_TEST_CHECKPOINT(name << " with " << attr << " = " << dtype);
        check({*ops.find(name), attr, dtype});
      }
    }
  }
}

/// Tells whether `action` ends without an Error. Any other exception fails the test.
bool is_accepted(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Makes lists and handles that have no other owner, so that kernels try to change them in place.
class FreshObjects {
 public:
  FreshObjects() {
    Graph graph = new_graph();
    const Value any = graph.constant(-1);
    const Value list = apply_op("EmptyTensorList", {any, any}, {{"element_dtype", DType::int32}});
    const Value stack = apply_op("StackV2", {any}, {{"elem_type", DType::int32}});
    const Executor executor(graph, {.threads = 1});
    makers_.emplace(DType::variant, executor.prepare({}, {list}));
    makers_.emplace(DType::resource, executor.prepare({}, {stack}));
  }

  Tensor operator()(DType dtype) const { return std::move(makers_.at(dtype)({})[0]); }

 private:
  std::map<DType, PreparedRun> makers_;
};

bool holds_object(DType dtype) { return dtype == DType::variant || dtype == DType::resource; }

/// Feeds an op objects, beside the few indices and shapes that make sense for a scalar.
void feed_objects(const SweptOp& swept, const FreshObjects& fresh) {
  Graph graph = new_graph();
  std::vector<Value> fed;
  const Node& node = swept.add_to(
      graph, [&](DType dtype) { return fed.emplace_back(graph.placeholder("x", dtype)); });
  const PreparedRun run =
      Executor(graph, {.threads = 1}).prepare({fed.begin(), fed.end()}, {}, {node});
  const std::array<Shape, 4> shapes = {Shape{}, Shape{0}, Shape{1}, Shape{0, 2}};
  std::size_t choices = 1;
  for (const Value input : fed) choices *= holds_object(input.dtype()) ? 1 : shapes.size();
  for (std::size_t choice = 0; choice < std::min<std::size_t>(choices, 64); ++choice) {
    std::vector<Tensor> feeds;
    feeds.reserve(fed.size());
    for (std::size_t rest = choice; const Value input : fed) {
      if (holds_object(input.dtype())) {
        feeds.push_back(fresh(input.dtype()));
      } else {
        feeds.push_back(Tensor::zeros(input.dtype(), shapes[rest % shapes.size()]));
        rest /= shapes.size();
      }
    }
    State state;
    is_accepted([&] { run(std::move(feeds), {.state = &state}); });
  }
}

Tensor small_random_tensor(std::mt19937& random, DType dtype) {
  Shape shape;
  for (auto rank = random() % 4; rank > 0; --rank) shape.push_back(random() % 3);
  std::vector<int> elements(shape.element_count());
  for (int& element : elements)
    element = static_cast<int>(random() % 4) - (dtype == DType::boolean ? 0 : 1);
  if (dtype == DType::boolean) {
    for (int& element : elements) element %= 2;
  }
  return Tensor::of(shape, elements).converted(dtype);
}

/// Runs an op on small tensors, of which its shape rule is told a random part.
void check_claimed_shapes(const SweptOp& swept, std::mt19937& random) {
  Graph graph = new_graph();
  std::vector<Feed> feeds;
  const Node& node = swept.add_to(graph, [&](DType dtype) {
    const Tensor value = small_random_tensor(random, dtype);
    if (random() % 2 == 0) return graph.constant(value);
    Shape sizes = value.shape();
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      if (random() % 2 == 0) sizes[axis] = PartialShape::unknown_size;
    }
    const Value input = graph.placeholder("x", dtype, random() % 4 == 0 ? PartialShape() : sizes);
    feeds.push_back({input, value});
    return input;
  });
  if (node.output_count() > 0) fetch(node.outputs(), feeds, {.threads = 1, .max_memory = 1 << 20});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(every_op)

BOOST_AUTO_TEST_CASE(lists_and_handles_in_place_of_numbers_give_a_result_or_an_error) {
  const FreshObjects fresh;
  int planned = 0;
  sweep_ops({DType::variant, DType::resource}, [&](const SweptOp& swept) {
    if (is_accepted([&] { feed_objects(swept, fresh); })) ++planned;
  });
  BOOST_TEST(planned > 200);
}

BOOST_AUTO_TEST_CASE(a_list_cannot_be_scattered_into) {
  Graph graph = new_graph();
  const auto list = [&] {
    const Value any = graph.constant(-1);
    return apply_op("EmptyTensorList", {any, any}, {{"element_dtype", DType::int32}});
  };
  const Value updated =
      apply_op("TensorScatterUpdate", {list(), graph.constant(ints("[]")), list()});
  BOOST_TEST(fails_with("variant are not supported", [&] { fetch({updated}); }));
}

BOOST_AUTO_TEST_CASE(no_run_belies_a_shape_rule) {
  std::mt19937 random(1);
  int ran = 0;
  sweep_ops({DType::float32, DType::int32}, [&](const SweptOp& swept) {
    for (int trial = 0; trial < 8; ++trial) {
      if (is_accepted([&] { check_claimed_shapes(swept, random); })) ++ran;
    }
  });
  BOOST_TEST(ran > 500);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
