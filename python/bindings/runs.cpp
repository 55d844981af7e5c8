/// Planning runs, making them, and recording them for the viewer.

#include <chrono>

#include <sluice/error.h>
#include <sluice/viewer.h>

#include "bindings/bindings.h"
#include "support/names.h"
#include "support/released_gil.h"

namespace sluice::python {
namespace {

/// A run that has been planned. Calling it is the package's hot path.
class Plan {
 public:
  /// `feeds` are values of the session's graph.
  Plan(std::shared_ptr<const Session> session, PreparedRun run, std::vector<Value> feeds)
      : session_(std::move(session)), run_(std::move(run)), feeds_(std::move(feeds)) {}

  nb::typed<nb::list, Array> call(const nb::iterable& values, State& state,
                                  std::optional<double> timeout, bool all_or_nothing,
                                  std::optional<std::uint64_t> seed) const {
    Borrower borrow;
    std::vector<Tensor> tensors = tensors_for(values, borrow);
    const CtrlC ctrl_c;
    const RunOptions options{.state = &state,
                             .timeout = std::optional<std::chrono::duration<double>>(timeout),
                             .stop = ctrl_c.token(),
                             .all_or_nothing = all_or_nothing,
                             .random_seed = seed};
    nb::list arrays;
    for (Tensor& result : without_gil([&] { return run_(std::move(tensors), options); }))
      arrays.append(to_array(std::move(result)));
    return arrays;
  }

  Recording record(const nb::iterable& values, State& state, const RecordOptions& options) const {
    Borrower borrow;
    const std::vector<Tensor> tensors = tensors_for(values, borrow);
    const CtrlC ctrl_c;
    const auto run = [&](Observer& recorder) {
      run_(tensors, {.state = &state, .stop = ctrl_c.token(), .observer = &recorder});
    };
    return without_gil([&] { return record_page(run, options); });
  }

 private:
  std::vector<Tensor> tensors_for(const nb::iterable& values, Borrower& borrow) const {
    std::vector<Tensor> tensors;
    tensors.reserve(feeds_.size());
    for (const nb::handle value : values)
      tensors.push_back(borrow_for(feeds_.at(tensors.size()), value, borrow));
    return tensors;
  }

  std::shared_ptr<const Session> session_;
  PreparedRun run_;
  std::vector<Value> feeds_;
};

/// An executor for a session's graph. It holds no variables, so every stream can share it.
class Runner {
 public:
  Runner(std::shared_ptr<const Session> session, const ExecutorOptions& options)
      : session_(std::move(session)), executor_(session_->graph(), options) {}

  State initial_state() const {
    State state;
    const CtrlC ctrl_c;
    const ReleasedGil gil;
    session_->initialise(executor_, {.state = &state, .stop = ctrl_c.token()});
    return state;
  }

  Plan plan(const References& feeds, const References& fetches, const References& targets) const {
    std::vector<Value> fed;
    for (const Reference& feed : feeds) fed.push_back(find_input(*session_, feed));
    const std::vector<Name> fetched = find_outputs(*session_, fetches);
    const std::vector<Name> run = find_nodes(*session_, targets);
    return {session_, without_gil([&] {
              return executor_.prepare({fed.begin(), fed.end()}, fetched, run);
            }),
            fed};
  }

 private:
  std::shared_ptr<const Session> session_;
  Executor executor_;
};

}  // namespace

void bind_runs(nb::module_& module) {
  nb::class_<Plan>(module, "Plan")
      .def("call", &Plan::call, "values"_a, "state"_a, "timeout"_a.none(), "all_or_nothing"_a,
           "seed"_a.none())
      .def("record", &Plan::record);
  nb::class_<Runner>(module, "Runner")
      .def(nb::init<std::shared_ptr<const Session>, const ExecutorOptions&>())
      .def("initial_state", &Runner::initial_state)
      .def("plan", &Runner::plan);
}

}  // namespace sluice::python
