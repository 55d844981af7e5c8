#include <sluice/compare.h>
#include <sluice/viewer.h>

#include "bindings/bindings.h"
#include "support/errors.h"
#include "support/names.h"
#include "support/released_gil.h"

namespace sluice::python {
namespace {

using SessionPointer = std::shared_ptr<const Session>;

/// The run of one model, or of two, with the arrays that it borrows.
class Trials {
 public:
  /// Every trial must have the feeds of the first, in its order.
  Trials(SessionPointer session, const std::optional<SessionPointer>& other,
         const std::vector<FeedPairs>& feeds, const References& fetches, const References& targets,
         const std::optional<Reference>& of, const References& wrt)
      : session_(std::move(session)), other_(other.value_or(nullptr)), run_(session_->run_spec()) {
    run_.feeds = borrow_feeds(*session_, feeds.at(0), borrow_);
    for (const FeedPairs& trial : std::span(feeds).subspan(1)) {
      std::vector<Tensor>& tensors = run_.more_trials.emplace_back();
      for (const Feed& feed : borrow_feeds(*session_, trial, borrow_))
        tensors.push_back(feed.value);
    }
    run_.fetches = find_outputs(*session_, fetches);
    run_.targets = find_nodes(*session_, targets);
    if (of) run_.of = find_output(*session_, *of);
    for (const Reference& source : wrt) run_.wrt.emplace_back(find_input(*session_, source));
    if (run_.wrt.empty()) run_.wrt = session_->default_sources(run_);
  }

  Comparison compare(const CompareOptions& options) const {
    return perform(options, [](const auto&... all) { return sluice::compare(all...); });
  }
  Recording record(const CompareOptions& options, const RecordOptions& recording) const {
    return perform(options,
                   [&](const auto&... all) { return record_comparison(all..., recording).page; });
  }

 private:
  /// Calls action(run, options), or action(run, other run, options).
  template <class Action>
  std::invoke_result_t<Action, RunSpec, CompareOptions> perform(CompareOptions options,
                                                                Action action) const {
    const CtrlC ctrl_c;
    options.run.stop = ctrl_c.token();
    const ReleasedGil gil;
    return other_ ? action(run_, other_->run_spec_matching(*session_, run_), options)
                  : action(run_, options);
  }

  SessionPointer session_, other_;
  Borrower borrow_;
  RunSpec run_;
};

}  // namespace

void bind_comparisons(nb::module_& module) {
  using Column = Comparison::Column;
  nb::class_<Column>(module, "Column", "One way in which a Comparison computed its tensors.")
      .def_ro("title", &Column::title)
      .def_ro("nodes", &Column::nodes, "The size of the pruned graph.")
      .def_ro("live_tokens", &Column::live_tokens)
      .def_ro("dead_tokens", &Column::dead_tokens)
      .def_ro("peak_memory", &Column::peak_memory, "In bytes.")
      .def_ro("seconds", &Column::seconds, "The median time of a run.")
      .def_ro("differences", &Column::differences,
              "For each tensor, the largest difference from the first column in any trial.")
      .def_ro("never_entered", &Column::never_entered,
              "The branches and loop bodies that no trial entered, and so that were not compared.");
  nb::class_<Comparison>(
      module, "Comparison",
      "What Model.compare() found. It is true if all agree, and prints as a table.")
      .def_ro("tensors", &Comparison::tensors,
              "The fetches, the gradients, and the variables that a run changed.")
      .def_ro("columns", &Comparison::columns)
      .def_ro("disagreement", &Comparison::disagreement, "Describes the first difference, if any.")
      .def("__bool__", [](const Comparison& self) { return static_cast<bool>(self); })
      .def("__repr__", [](const Comparison& self) { return to_text(to_string(self)); });
  nb::class_<CompareOptions>(module, "CompareOptions")
      .def(nb::init<double, double, ExecutorOptions>(), "rtol"_a = CompareOptions().rtol,
           "atol"_a = CompareOptions().atol, nb::kw_only(), "executor"_a);
  nb::class_<Trials>(module, "Trials")
      .def(nb::init<SessionPointer, const std::optional<SessionPointer>&,
                    const std::vector<FeedPairs>&, const References&, const References&,
                    const std::optional<Reference>&, const References&>(),
           "session"_a, "other"_a.none(), "feeds"_a, "fetches"_a, "targets"_a, "of"_a.none(),
           "wrt"_a)
      .def("compare", &Trials::compare)
      .def("record", &Trials::record);
}

}  // namespace sluice::python
