// Calls a SavedModel by its signature, as a program with a deadline would.

#include <array>
#include <chrono>
#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;

  const Session session("tests/formats/models/tf2", standard_ops(), {.signature = "add"});
  const SignatureCall add = session.prepare({.threads = 1});
  std::cout << add({{"x", 1.0F}}).at("sum") << '\n';  // 101

  State stream = add.state();
  const RunOptions options{
      .state = &stream, .timeout = std::chrono::seconds(10), .all_or_nothing = true};
  std::array<float, 1> sum{};
  for (const float sample : {2.0F, 3.0F}) {
    add.by_position().run_into({sample}, {sum}, options);
    std::cout << sum[0] << '\n';  // 103, and then 106
  }
}

// Output:
// 101
// 103
// 106
