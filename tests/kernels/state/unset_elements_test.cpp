/// The shape of a list's unset elements, when only the set ones can give it.

#include <map>
#include <random>
#include <set>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

/// Runs that set, read and cut short a list of floats with no declared shape.
struct ShapelessListRuns {
  ShapelessListRuns() {
    const Attrs typed = {{"element_dtype", DType::float32}};
    const Value any = graph.constant(-1);
    const Value list = graph.placeholder("list", DType::variant);
    const Value index = graph.placeholder<int>("index");
    const Value item = graph.placeholder<float>("item");
    graph.add({"TensorListReserve", {any, index}, typed, "reserve"});
    graph.add({"TensorListSetItem", {list, index, item}, {}, "set"});
    graph.add({"TensorListGetItem", {list, index, any}, typed, "get"});
    graph.add({"TensorListResize", {list, index}, {}, "resize"});
    executor = Executor(graph, {.threads = 1});
  }

  Tensor operator()(const char* op, Tensor list, int index, Tensor item = 0.0F) const {
    if (!list.has_value()) return executor.run({{"index", index}}, {op})[0];
    const PreparedRun run = executor.prepare({"list", "index", "item"}, {op});
    std::vector<Tensor> feeds(3);
    feeds[0] = std::move(list);  // So that it can be changed in place.
    feeds[1] = index;
    feeds[2] = std::move(item);
    return std::move(run(std::move(feeds))[0]);
  }

  Graph graph = new_graph();
  Executor executor{graph};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(unset_elements)

BOOST_AUTO_TEST_CASE(an_unset_element_has_the_shape_that_the_set_ones_have_now) {
  constexpr int size = 1000;
  const ShapelessListRuns run;
  std::mt19937 random(1);
  Tensor list = run("reserve", {}, size + 1);
  std::map<int, std::int64_t> lengths;
  for (int step = 0; step < 1500; ++step) {
    const int index = static_cast<int>(random() % size);
    if (step % 5 == 0) {
      const int kept = step % 100 == 0 ? 0 : index;
      list = run("resize", run("resize", std::move(list), kept), size + 1);
      lengths.erase(lengths.lower_bound(kept), lengths.end());
    } else {
      lengths[index] = random() % 8 == 0 ? 2 : 1;
      list = run("set", std::move(list), index, Tensor::zeros(DType::float32, {lengths[index]}));
    }
    std::set<std::int64_t> distinct;
    for (const auto& [place, length] : lengths) distinct.insert(length);
    if (distinct.size() == 1) {
      BOOST_TEST(run("get", list, size).size() == *distinct.begin());
    } else {
      BOOST_TEST(fails_with(distinct.empty() ? "no element has been written" : "do not agree",
                            [&] { run("get", list, size); }));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
