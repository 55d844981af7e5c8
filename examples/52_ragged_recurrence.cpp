// Trains a recurrent network on sentences of different lengths, with no padding. After each word it
// must tell whether the sentence so far has had a 1 in it. A step changes only the rows of the
// embedding that it has read.

#include <cmath>
#include <iomanip>
#include <iostream>

#include <sluice/sluice.h>

namespace {

using namespace sluice;

/// Small numbers with no pattern that would help, the same on every run.
Tensor scrambled(const Shape& shape, int salt) {
  Tensor tensor = Tensor::zeros(DType::float64, shape);
  for (double& value : tensor.mutable_values<double>()) {
    ++salt;
    value = 0.5 * std::sin(0.7 * salt * salt);
  }
  return tensor;
}

}  // namespace

int main() {
  constexpr int vocabulary = 1000;
  constexpr int width = 4;
  Graph graph(standard_ops());
  const Variable embedding(graph, "embedding", scrambled({vocabulary, 1, width}, 1));
  const Variable memory(graph, "memory", scrambled({width, width}, 2));
  const Value w = memory.read();
  const Value blank = graph.constant(Tensor::zeros(DType::float64, {1, width}));
  const auto step = [&](Value state, Value word) {
    const Value next = tanh(gather(embedding, word) + matmul(state, w));
    return std::pair(next, sum(next));
  };

  const Ragged words = Ragged::placeholder(graph, "words", DType::int32);
  const Ragged answers = words.with_values(graph.placeholder<double>("answers"));
  const auto read = [&](Value sentence) { return scan(blank, sentence, step).second; };
  const Ragged guesses = map_rows(words, read, {.name = "sentences"}, DType::float64);
  const auto miss = [](Value guess, Value answer) { return square(guess - answer); };
  const Value loss = mean(row_means(guesses.map_values(answers, miss)));

  const auto [sparse, dense] = sparse_gradients({0.1 * loss}, {embedding.handle()}, {w});
  const Node& train = group({scatter_sub(embedding, sparse[0]), memory.assign_sub(dense[0])});

  const auto batch = ragged_tensors<int>({{7, 1, 500, 7}, {}, {500, 7, 999}, {1, 999}});
  const Tensor truth = Tensor::of({0, 1, 1, 1, 0, 0, 0, 1, 1});
  const std::vector<Feed> feeds = feeds_for(words, batch, {{answers.values(), truth}});

  const Executor executor(graph);
  executor.run({}, {}, {embedding.initializer(), memory.initializer()});
  std::cout << "rows: " << executor.run(feeds, {sparse[0].indices()})[0] << '\n';
  for (int epoch = 0; epoch <= 200; ++epoch) {
    const auto now = executor.run(feeds, {loss}, {train})[0].item<double>();
    if (epoch % 100 != 0) continue;
    std::cout << epoch << ": " << std::fixed << std::setprecision(3) << now << '\n';
  }
}

// Output:
// rows: [999, 1, 999, 7, 500, 7, 500, 1, 7]
// 0: 0.475
// 100: 0.002
// 200: 0.000
