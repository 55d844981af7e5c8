/// Strip mining changes no bit, whatever the rows and however they depend on each other.

#include <random>

#include <sluice/gradients.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

/// A random program on matrices that all have the same rows. Most of its ops work row by row.
class BatchProgram {
 public:
  explicit BatchProgram(int seed)
      : random_(seed),
        rows_(pick({96, 127, 256, 333, 500, 768})),
        dtype_(seed % 5 == 0 ? DType::float64 : DType::float32) {
    const Value first = input(pick({24, 50, 64}));
    pool_ = {input(pick({17, 50, 96}))};
    const Value last = seed % 3 == 0 ? layers_on(first) : repeat_layers(first, seed);
    fetches = {last};
    if (seed % 4 == 1) fetches.emplace_back(gradients({sum(square(last))}, {first})[0]);
  }

  Graph graph = new_graph();
  std::vector<Feed> feeds;
  std::vector<Name> fetches;

 private:
  struct Matrix {
    Matrix(Value matrix) : value(matrix), width(static_cast<int>(matrix.shape()[1])) {}

    Value value;
    int width;
  };

  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  int pick(std::initializer_list<int> choices) { return choices.begin()[below(choices.size())]; }

  Tensor numbers(const Shape& shape) {
    Tensor tensor = Tensor::zeros(DType::float64, shape);
    for (double& x : tensor.mutable_values<double>()) x = (below(2001) - 1000) / 4001.0;
    return tensor.converted(dtype_);
  }

  Value input(int width) {
    const Shape shape = {rows_, width};
    const Value fed = graph.placeholder("x" + std::to_string(feeds.size()), dtype_, shape);
    feeds.push_back({fed, numbers(shape)});
    return fed;
  }

  Value dense(const Matrix& x, int width) {
    const bool is_transposed = below(3) == 0;
    const Shape shape = is_transposed ? Shape{width, x.width} : Shape{x.width, width};
    return matmul(x.value, graph.constant(numbers(shape)), {.transpose_b = is_transposed});
  }

  Value repeat_layers(Value first, int seed) {
    const auto body = [&](Value /*i*/, Value now) {
      return layers_on(reshape(now, {rows_, Matrix(first).width}));
    };
    return repeat(3, first, body, {.form = seed % 2 == 0 ? Form::v1 : Form::functional});
  }

  /// The result has the shape of `x`.
  Value layers_on(Value x) {
    pool_.emplace_back(x);
    for (int layers = 3 + below(8); layers > 0; --layers) {
      const Matrix recent = pool_[pool_.size() - 1 - below(2)];
      pool_.emplace_back(below(5) == 0 ? across_rows(recent) : by_rows(recent));
    }
    return tanh(dense(pool_.back(), Matrix(x).width) + x);
  }

  Value by_rows(const Matrix& x) {
    const Matrix other = pool_[below(pool_.size())];
    const std::array<std::function<Value()>, 8> ops = {
        [&] {
          return dense(x, pick({3, 16, 50, 100, 130}));
        },
        [&] {
          return relu(dense(x, pick({48, 120})) + 0.1);
        },
        [&] { return sigmoid(x.value + graph.constant(numbers({x.width}))); },
        [&] { return x.value + dense(other, x.width); },
        [&] {
          return concat({x.value, tanh(other.value)}, 1);
        },
        [&] {
          return slice(x.value, {x.width / 2, x.width}, 1) * 2;
        },
        [&] { return x.value - mean(other.value, {1}, true); },
        [&] {
          return reshape(abs(reshape(x.value, {-1})), {rows_, x.width});
        }};
    return ops.at(below(ops.size()))();
  }

  Value across_rows(const Matrix& x) {
    const int cut = 1 + below(rows_ - 1);
    std::vector<int> order(rows_);
    for (int& row : order) row = below(rows_);
    const std::array<std::function<Value()>, 6> ops = {
        [&] { return x.value - mean(x.value, {0}, true); },
        [&] {
          return x.value * slice(x.value, {cut, cut + 1});
        },
        [&] {
          return concat({slice(x.value, {cut, rows_}), slice(x.value, {0, cut})}, 0) + x.value;
        },
        [&] { return x.value + gather(x.value, graph.constant(Tensor::of(order))); },
        [&] {
          return x.value + reshape(transpose(x.value, {1, 0}), {rows_, x.width});
        },
        [&] { return matmul(x.value, tanh(matmul(x.value, x.value, {.transpose_a = true}))); }};
    return ops.at(below(ops.size()))();
  }

  std::mt19937 random_;
  int rows_;
  DType dtype_;
  std::vector<Matrix> pool_;
};

/// Tells whether some code has a function besides the one of each frame.
bool has_strips(const std::string& code) {
  const std::string start = "\nfunction (%0: int64)";
  for (auto at = code.find(start); at != std::string::npos; at = code.find(start, at + 1)) {
    if (!code.substr(0, at).ends_with(", lowered")) return true;
  }
  return false;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(strips)

BOOST_AUTO_TEST_CASE(random_programs_on_batches_keep_their_bits) {
  const int count = program_count(40);
  int mined = 0;
  for (int seed = 0; seed < count; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      const BatchProgram program(seed);
      const std::vector<Tensor> expected =
          Executor(program.graph, {1, Schedule::dataflow}).run(program.feeds, program.fetches);
      ExecutorOptions options = seed % 7 == 0 ? in_the_interpreter() : in_machine_code();
      options.threads = seed % 8 < 3 ? 1 : 2;
      const PreparedRun run =
          Executor(program.graph, options).prepare({"x0", "x1"}, program.fetches);
      for (int turn = 0; turn < 2; ++turn) {
        BOOST_TEST(std::ranges::equal(run({program.feeds[0].value, program.feeds[1].value}),
                                      expected, identical));
      }
      mined += has_strips(run.compiled_code()) ? 1 : 0;
    }
  }
  BOOST_TEST(mined >= count / 2);
}

BOOST_AUTO_TEST_CASE(a_hidden_layer_takes_the_memory_of_one_strip) {
  Graph graph = new_graph();
  const auto zeros = [](const Shape& shape) { return Tensor::zeros(DType::float32, shape); };
  const Value x = graph.placeholder<float>("x");
  const Value hidden = sigmoid(matmul(x, graph.constant(zeros({32, 512}))));
  Tensor ones = zeros({512, 32});
  std::ranges::fill(ones.mutable_values<float>(), 1.0F);
  const Value y = matmul(hidden, graph.constant(ones));
  const auto run = [&](std::vector<Optimization> without) {
    ExecutorOptions options = in_machine_code(std::move(without));
    options.max_memory = 2 << 20;
    return Executor(graph, options).run({{x, zeros({2048, 32})}}, {y})[0];
  };
  BOOST_TEST(std::ranges::count(run({}).values<float>(), 256.0F) == 2048 * 32);
  BOOST_TEST(fails_with("memory limit", [&] { run({Optimization::strip_mining}); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
