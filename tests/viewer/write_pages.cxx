/// Usage: write_pages FOLDER COUNT
///
/// Writes the pages of random programs, for viewer/page/tests/narration_test.js. Each seed gets the
/// whole of a run, the end of that run alone, and its two forms side by side.

#include <fstream>
#include <iostream>

#include <sluice/sluice.h>

#include "random_programs.h"

namespace sluice::testing {
namespace {

void write_pages(int seed, const std::filesystem::path& folder) {
  const auto write = [&](const std::string& kind, const Recording& page) {
    std::ofstream(folder / (std::to_string(seed) + "." + kind + ".html")) << page.text;
  };
  const RandomProgram program = random_program(seed, {.depth = 2, .wide = seed % 3 == 0});
  write("forms", record_comparison({program.graph, program.feeds, {program.loss}}).page);

  std::vector<Name> fetches = {program.loss};
  if (seed % 2 == 0) fetches.emplace_back(gradient(program.loss, program.inputs[0]));
  const Executor executor(program.graph,
                          {.threads = 1, .calls = seed % 5 == 0 ? Calls::strict : Calls::inlined});
  const auto run = [&](Observer& observer) {
    executor.run(program.feeds, fetches, {}, {.observer = &observer});
  };
  write("whole", record_page(run));
  const auto run_and_fail = [&](Observer& observer) {
    run(observer);
    throw Error("the end");
  };
  write("end", record_page(run_and_fail, {.max_events = 40 + 7 * seed, .back_from_failure = true}));
}

}  // namespace
}  // namespace sluice::testing

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: write_pages FOLDER COUNT\n";
    return 2;
  }
  for (int seed = 0; seed < std::stoi(argv[2]); ++seed) sluice::testing::write_pages(seed, argv[1]);
  return 0;
}
