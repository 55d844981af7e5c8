#pragma once

#include <random>

namespace sluice::testing {

/// Random choices that are the same with every standard library. A copy repeats them.
class Dice {
 public:
  explicit Dice(std::uint_fast32_t seed) {
    std::seed_seq scrambled{seed};
    engine_.seed(scrambled);
  }

  int below(std::size_t limit) { return static_cast<int>(engine_() / 16 % limit); }
  bool one_in(int odds) { return below(odds) == 0; }
  /// In (-1, 1), and never 0.
  double number() { return (below(200) - 99.5) / 100; }
  Dice fork() { return Dice(engine_()); }

 private:
  std::minstd_rand engine_;
};

}  // namespace sluice::testing
