// A program can record its own run as a page of the viewer, and draw its graph.

#include <filesystem>
#include <iostream>

#include <sluice/sluice.h>

int main(int argc, char** argv) {
  using namespace sluice;
  Graph graph(standard_ops());
  const auto goes_on = [](Value x) { return x < 5; };
  const Value result = while_loop(graph.constant(1), goes_on, [](Value x) { return x * 2; });

  const Recording page = record_page([&](Observer& observer) {
    Executor(graph, {.threads = 1}).run({}, {result}, {}, {.observer = &observer});
  });

  std::cout << page.text.substr(0, page.text.find('\n')) << '\n';
  if (argc < 2) return 0;
  const std::filesystem::path folder = argv[1];  // Name a folder to get the files.
  write_files({{folder / "loop.html", page.text}, {folder / "loop.dot", draw_dot(graph)}});
}

// Output:
// <!doctype html>
