#pragma once

/// A lowered function as a flat list, with jumps for its regions and a register for each value.

#include <array>
#include <vector>

#include "core/ir/ir.h"

namespace sluice::ir {

struct Bytecode {
  /// The index of a register's first word.
  using Register = std::uint32_t;

  struct Step {
    enum class Kind : std::uint8_t {
      primitive,
      shortcut,
      function,
      load,  ///< As in the IR, with `number` for the start.
      store,
      copy,  ///< out = `lanes` elements of in[0], from element `number` on and `stride` apart.
      jump,  ///< To step `number`.
      jump_unless,  ///< Likewise, if in[0] is false.
      count,        ///< in[0] += stride, and jumps unless that passes in[1].
      poll,         ///< Counts `stride` nanoseconds, and jumps unless it is time to poll.
      host,
      stop,
    };

    Kind kind = Kind::stop;
    int lanes = 1, element_bytes = 0;
    Register out = 0;
    std::array<Register, 3> in = {};
    std::int64_t number = 0, stride = 0;
    PrimitiveLoop loop = nullptr;
    ScalarFunction function = nullptr;
  };

  explicit Bytecode(const Function& function);

  std::vector<Step> steps;
  /// The first registers: two for the parameters, and then the constants.
  std::vector<std::uint64_t> first_words;
  std::size_t word_count = 0;
};

}  // namespace sluice::ir
