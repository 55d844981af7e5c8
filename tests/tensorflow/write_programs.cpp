/// Usage: write_programs FOLDER FIRST_SEED COUNT
///
/// Writes random programs, their derivatives and their conversions, for check.py. Each seed gets a
/// folder with feeds/NAME.npy, expected/NAME.npy and a GraphDef for each variant. The expected
/// values are those of the unrolled program.

#include <iostream>

#include <sluice/sluice.h>

#include "random_derivatives.h"

namespace sluice::testing {
namespace {

constexpr int highest_order = 2;

RandomProgram program_for(int seed, Forms forms) {
  return random_program(seed, {forms, seed % 2 == 0, 2, seed % 4 != 3});
}

void write_values(int seed, const std::filesystem::path& folder) {
  const RandomProgram program = program_for(seed, Forms::unrolled);
  std::filesystem::create_directories(folder / "feeds");
  for (const Feed& feed : program.feeds) {
    save_npy(feed.value, folder / "feeds" / (feed.name.text() + ".npy"));
  }
  const std::vector<Name> fetches = add_derivatives(program, highest_order);
  const std::vector<Tensor> values = Executor(program.graph).run(program.feeds, fetches);
  std::filesystem::create_directories(folder / "expected");
  for (std::size_t i = 0; i < fetches.size(); ++i) {
    save_npy(values[i], folder / "expected" / (fetches[i].text() + ".npy"));
  }
}

/// The program with its derivatives up to an order, and the same in the other form.
void write_graphs(int seed, Forms forms, int order, const std::filesystem::path& folder) {
  const RandomProgram program = program_for(seed, forms);
  const std::vector<Name> keep =
      with_feeds(add_derivatives(program, order, seed % 3 != 0), program);
  const bool is_v1 = forms == Forms::v1;
  const std::string stem = (is_v1 ? "v1.order" : "functional.order") + std::to_string(order);
  save_graph(program.graph, folder / (stem + ".pb"));
  // The second derivatives are large, and converting them shows little that the first do not.
  if (order == highest_order) return;
  save_graph((is_v1 ? to_functional : to_v1)(program.graph, keep),
             folder / (stem + ".converted.pb"));
}

/// Tells whether Sluice could write all of it.
bool write_seed(int seed, const std::filesystem::path& folder) {
  bool is_complete = true;
  write_values(seed, folder);
  for (const Forms forms : {Forms::v1, Forms::functional}) {
    for (int order = 0; order <= highest_order; ++order) {
      try {
        write_graphs(seed, forms, order, folder);
      } catch (const Error& failure) {
        std::cerr << "seed " << seed << ", " << forms << ", order " << order << ": "
                  << failure.what() << '\n';
        is_complete = false;
      }
    }
  }
  return is_complete;
}

}  // namespace
}  // namespace sluice::testing

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "Usage: write_programs FOLDER FIRST_SEED COUNT\n";
    return 2;
  }
  const int first = std::stoi(argv[2]);
  int status = 0;
  for (int seed = first; seed < first + std::stoi(argv[3]); ++seed) {
    const auto folder = std::filesystem::path(argv[1]) / std::to_string(seed);
    if (!sluice::testing::write_seed(seed, folder)) status = 1;
  }
  return status;
}
