#pragma once

/// Strip mining: one loop over *strips* of rows, which takes each through several nests and
/// routines before the next. A strip's data then stays in the cache, and on one thread.

#include <array>
#include <map>
#include <vector>

#include "executor/compiler/lowering/hosts.h"
#include "executor/compiler/lowering/loop_nest.h"

namespace sluice::ir {

/// How some rows are cut. Every strip has `length` of them but the last, which has the rest.
struct Strips {
  std::int64_t rows = 0, length = 0, count = 0;

  /// About `wanted` strips, of a multiple of `step` rows unless that is too coarse for them.
  static Strips cut(std::int64_t rows, std::int64_t wanted, std::int64_t step);

  std::int64_t first(std::int64_t strip) const { return strip < count ? strip * length : rows; }
  std::int64_t last_length() const { return rows - first(count - 1); }
};

/// Builds the host function that runs such a loop. Each step must have a whole number of its own
/// rows for each of the Strips' rows, and need no other strip's results.
class StripLoop {
 public:
  /// Some elements that a routine reads or writes, with one stride: that of its rows, or 0.
  struct Operand {
    LoopNest::Access access;
    DType dtype;
  };
  /// Memory that lasts for one strip. Accesses at its `address` do not move on with the rows.
  struct Scratch {
    Value* address;
    std::int64_t bytes;
  };

  StripLoop(LoweredFrame& frame, const VectorUnit& vectors, Strips strips, Scratch scratch);

  /// Its rows are the positions along `axis`.
  void add(LoopNest nest, int axis);
  /// The first of the operands is the result.
  void add(const Routine& routine, const std::vector<Operand>& operands);

  /// In nanoseconds.
  std::int64_t cost() const { return program_.cost; }
  /// The words that host() takes.
  const Values& arguments() const { return arguments_; }
  HostFunction host() const;

 private:
  /// How a word of a strip's own follows from the argument of its index.
  struct Word {
    std::int64_t bytes_in_a_row = 0;
    bool is_scratch = false;
  };
  /// A routine, or else the functions for a whole strip and for the last.
  struct Step {
    std::optional<RowWise> routine = {};
    /// For each of its operands: a word, and the bytes to add to that.
    std::vector<std::pair<std::size_t, std::int64_t>> operands = {};
    std::array<int, 2> functions = {};
  };
  struct Program {
    Strips strips;
    std::int64_t scratch_bytes = 0, cost = 0;
    std::vector<Word> words = {};
    std::vector<Step> steps = {};

    void run_strips(Activation& activation, const std::uint64_t* arguments, std::int64_t first,
                    std::int64_t last) const;
    void run_routine(const Step& step, const KernelCall& call, const std::uint64_t* own_words,
                     std::int64_t strip) const;
  };

  std::size_t word_for(Value* argument, std::int64_t bytes_in_a_row);
  void open_functions();
  void emit_strip(Builder& builder, LoopNest nest, int axis, std::int64_t length);

  LoweredFrame& frame_;
  const VectorUnit& vectors_;
  Value* scratch_;
  Program program_;
  Values arguments_;
  std::map<std::pair<Value*, std::int64_t>, std::size_t> known_words_;
  /// Those of the last step, if it is of nests. There is just one if all strips are alike.
  std::vector<Builder> builders_;
};

}  // namespace sluice::ir
