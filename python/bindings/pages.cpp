/// What the viewer's pages are asked for by, and given as.

#include <sluice/formats.h>
#include <sluice/viewer.h>

#include "bindings/bindings.h"
#include "support/errors.h"
#include "support/names.h"
#include "support/released_gil.h"

namespace sluice::python {
namespace {

void make_record_options(RecordOptions* self, const std::string& title, std::int64_t max_events,
                         const std::vector<std::int64_t>& from, bool back_from_failure,
                         bool check_numerics, bool predict) {
  if (max_events < 1) throw nb::value_error("max_events must be positive");
  Tag start;
  for (const std::int64_t iteration : from) start.push_back({"", iteration});
  new (self) RecordOptions{.title = title,
                           .max_events = max_events,
                           .stop_when_cut = true,
                           .from = std::move(start),
                           .back_from_failure = back_from_failure,
                           .check_numerics = check_numerics,
                           .predict = predict};
}

nb::str gradient_page(const Session& session, const Reference& of, const References& wrt,
                      const std::string& title) {
  const Name target = find_output(session, of);
  std::vector<Name> sources;
  for (const Reference& source : wrt) sources.emplace_back(find_input(session, source));
  return to_text(
      without_gil([&] { return draw_gradient_page(session.graph(), target, sources, title); }));
}

}  // namespace

void bind_pages(nb::module_& module) {
  const RecordOptions usual;
  nb::class_<RecordOptions>(module, "RecordOptions")
      .def("__init__", &make_record_options, "title"_a, "max_events"_a = usual.max_events,
           "start"_a = nb::tuple(), "back_from_failure"_a = false, "check_numerics"_a = false,
           "predict"_a = false);
  nb::class_<Recording>(module, "Recording")
      .def_prop_ro("html", [](const Recording& page) { return to_text(page.text); })
      .def_ro("is_cut", &Recording::is_cut)
      .def_prop_ro(
          "failure",
          [](const Recording& page) {
            return page.failure ? to_exception(*page.failure) : nb::none();
          },
          nb::sig("def failure(self) -> sluice.errors.Error | None"));
  module.def("gradient_page", &gradient_page);
  module.def(
      "write_file",
      [](const std::filesystem::path& path, const std::string& text) {
        write_files({{path, text}});
      },
      nb::call_guard<ReleasedGil>());
}

}  // namespace sluice::python
