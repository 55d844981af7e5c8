#pragma once

/// The state of compiled code while it runs, and the host functions through which it reaches C++.

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "core/ir/ir.h"
#include "executor/compiler/signature.h"

namespace sluice::ir {

/// The arena is one block of memory for all of a function's arrays. It starts with these words.
namespace header {

inline constexpr int activation = 0;
/// The outermost loop pauses once it has made this many trips. The host may lower it at any time.
inline constexpr int limit = 1;
/// What that loop leaves: whether it has paused, and how many trips it has made.
inline constexpr int has_paused = 2, trips = 3;

/// Each input has a word for each of these. The first is also where the result of its index goes.
enum Field : std::uint8_t { cell, elements, marks, size, room, field_count };

constexpr int word(int input, Field field) { return 4 + input * field_count + field; }

}  // namespace header

/// A loop polls after about this many nanoseconds of work.
inline constexpr std::int64_t poll_interval = 50'000;

/// Holds a boxed or opaque value. Compiled code passes its address around, and reads the first two.
struct Cell {
  const void* elements = nullptr;
  /// Not 0 if the elements are known to have no other owner.
  std::int64_t is_writable = 0;
  Tensor tensor;

  static constexpr int elements_word = 0, is_writable_word = 1;
};

class Activation;

/// What a `call` calls.
struct Callee {
  std::function<void(Activation&, KernelCall&)> run;
};

/// What a `host` instruction calls. It takes its arguments from words of the arena, and leaves its
/// results in the same ones.
struct Host {
  std::function<void(Activation&, std::uint64_t* words)> run;
  /// The first of those words. Before it are the trips that each of `frames` has made.
  std::int64_t first_word = 0;
  /// For errors and the profile. One with no name counts as part of the compiled code.
  std::string_view name = {};
  const Node* node = nullptr;
  std::vector<std::string_view> frames = {};
};

inline constexpr std::int64_t word_bytes = sizeof(std::uint64_t);

/// A lowered frame. Each function takes the address of some words: the first, those of the arena,
/// and the others, those of one strip of a StripLoop.
struct LoweredFrame {
  Function& add_function();

  std::vector<std::unique_ptr<Function>> functions;
  std::vector<Host> hosts;
  std::int64_t arena_bytes = 0;
  /// The constant arrays whose addresses are in the code.
  std::deque<Tensor> constants;
};

/// Runs the functions of a LoweredFrame, which must outlive it.
class Code {
 public:
  virtual ~Code() = default;

  /// Gives false if a host function has failed.
  virtual bool run(int function, std::uint64_t* words) const = 0;
  /// Its instructions, if they are not just those of the IR.
  virtual std::string listing() const { return {}; }
};

/// One thread may use it at a time, for one run of some Code after another.
class Activation {
 public:
  struct Setup {
    const LoweredFrame& lowered;
    const Signature& signature;
    const Code& code;
    std::string_view frame;
    /// The inputs that the results replace. The code may consume those, and all of the root's.
    std::span<const int> variables;
  };
  struct Outcome {
    std::int64_t iteration;
    bool is_paused;
    /// It has paused early, since its iterations have become many times slower.
    bool has_slowed;
  };

  /// Packs the inputs and makes the arena. Gives false, with no harm done, if there is too little
  /// credit or memory. Otherwise run() must follow.
  bool prepare(const Setup& setup, Entry& entry, Run& run);
  /// Runs from an iteration until the frame ends, or until `stretch` has passed and the loop can
  /// pause. The results go to the variables, or if there are none, to `outputs`.
  Outcome run(std::int64_t iteration, Cost::Time stretch, std::span<Tensor> outputs);

  /// What compiled code calls for a `host` instruction.
  static bool call_host(std::uint64_t* arena, std::int64_t index) noexcept;

  // For host functions.

  Run& context() const { return *run_; }
  Cell* new_cell(Tensor tensor, bool is_writable = false);
  Tensor take(Cell* cell);
  /// Empty tensors, which the caller must leave empty.
  std::span<Tensor> scratch(std::size_t count);
  /// For a function that calls no host. Any thread may call it.
  void run_function(int function, std::uint64_t* words) const { setup_->code.run(function, words); }
  void poll();
  /// Makes room in a sequence for an element at that index, or gives false if it may have none.
  bool make_room(int input, std::int64_t index);
  /// Makes room for that many more elements in each list that is pushed in every trip, if it can.
  void reserve_for_trips(std::int64_t trips);
  /// Ends the use of all sequences, so that kernels may have them, and gives one of them.
  const Tensor& give_up_sequence(int input);

 private:
  void call(const Host& host);
  void pass_inputs();
  bool is_paused() const { return arena_[header::has_paused] != 0; }
  std::int64_t trips() const { return static_cast<std::int64_t>(arena_[header::trips]); }
  void publish_rows(int input);
  void close_sequences();
  std::uint64_t& word(int input, header::Field field) { return arena_[header::word(input, field)]; }

  std::optional<Setup> setup_;
  Entry* entry_ = nullptr;
  Run* run_ = nullptr;
  /// A small arena is kept for the next run, and a large one is charged to the budget.
  Tensor small_arena_, large_arena_;
  std::uint64_t* arena_ = nullptr;
  std::deque<Cell> cells_;
  std::vector<Cell*> free_cells_;
  std::vector<Tensor> scratch_;
  /// The size with which each sequence last ended, which it is likely to reach again.
  std::vector<std::int64_t> last_sizes_;
  bool are_sequences_open_ = false;
  Cost::Time stretch_{}, host_time_{};
  std::int64_t first_iteration_ = 0;
  struct Polls {
    std::int64_t count = 0;
    Clock::time_point first = {}, last = {};
    bool has_slowed = false;
  } polls_;
  std::exception_ptr failure_;
};

inline std::uint64_t to_address(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

template <class T>
T* from_address(std::uint64_t word) {
  return reinterpret_cast<T*>(word);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace sluice::ir
