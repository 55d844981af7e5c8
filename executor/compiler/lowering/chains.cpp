#include "executor/compiler/lowering/chains.h"

#include <algorithm>
#include <numeric>

#include "core/support/containers.h"
#include "executor/compiler/lowering/arena.h"
#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

/// Smaller work is not worth a place in a chain for its own sake.
constexpr std::int64_t least_elements = 2048;
/// What one strip reads and writes should fit any second-level cache, beside some weights.
constexpr std::int64_t most_strip_bytes = 192 << 10;

/// Some elements, cut into equal parts, of which row i touches only part i.
struct RowSpan {
  /// A null offset is 0.
  RowSpan(std::int64_t count, const Value* start = nullptr)
      : elements(count), offset(start != nullptr && is_integer(start, 0) ? nullptr : start) {}

  std::int64_t elements;
  const Value* offset;

  friend bool operator==(const RowSpan&, const RowSpan&) = default;
};

struct Touch {
  const Value* array;
  bool writes;
  /// Nothing if a row may touch any element.
  std::optional<RowSpan> span;
};

/// The ways in which some work may be cut: into ranges of its rows, as in RowWise.
struct Cuts {
  std::int64_t rows = 0, least = 1, step = 1, cost = 0;

  std::int64_t most_strips() const { return rows / least; }
  /// How many threads it could keep busy.
  std::int64_t pieces(int threads) const {
    return std::min<std::int64_t>(divide_up(work_in_a_nanosecond * cost, piece_cost), threads);
  }
};

/// Those that suit both. One row of the result may stand for several of theirs.
Cuts common_cuts(const Cuts& a, const Cuts& b) {
  Cuts both{.rows = std::gcd(a.rows, b.rows), .cost = a.cost + b.cost};
  for (const Cuts& one : {a, b}) {
    if (one.rows == 0) continue;
    const std::int64_t rows_in_each = one.rows / both.rows;
    both.least = std::max(both.least, divide_up(one.least, rows_in_each));
    both.step = std::lcm(both.step, one.step / std::gcd(one.step, rows_in_each));
  }
  return both;
}

/// An instruction that can be run a few rows at a time.
struct RowWork {
  Cuts cuts;
  /// How many elements it goes through.
  std::int64_t size = 0;
  std::vector<Touch> touches = {};
};

std::optional<RowSpan> span_of(const LoopNest& nest, const LoopNest::Access& access,
                               const Value* offset) {
  std::int64_t last = access.start;
  for (int axis = 1; axis < nest.sizes.rank(); ++axis)
    last += (nest.sizes[axis] - 1) * access.strides[axis];
  const bool is_gathered = offset != nullptr && !offset->is_machine();
  if (is_gathered || access.start < 0 || std::ranges::min(access.strides) < 0 ||
      last >= access.strides[0]) {
    return std::nullopt;
  }
  return RowSpan(nest.sizes[0] * access.strides[0], offset);
}

std::optional<RowWork> work_of_nest(const Instruction& instruction) {
  // In this outline, the address of a write is its array, and that of a read is its view.
  const auto access = [](Value* value, const StridedRegion& region) {
    return LoopNest::Access{value, region.start, region.strides};
  };
  const bool is_update = instruction.opcode == Opcode::update;
  const Values written = is_update ? Values{instruction.operands[0]} : instruction.results;
  LoopNest nest = LoopNest::of(
      instruction,
      map_to_vector(written, [&](Value* to) { return access(to, instruction.region); }),
      std::identity(), [&](const Instruction& view) { return access(view.result(), view.region); });
  nest.coalesce();
  if (nest.outer_rank() == 0 || nest.sizes.element_count() == 0) return std::nullopt;
  RowWork work{{.rows = nest.sizes[0], .cost = nest.cost()}, nest.sizes.element_count()};
  const Value* const offset = is_update ? instruction.operands[1] : nullptr;
  for (const LoopNest::Access& out : nest.outs)
    work.touches.push_back({out.address, true, span_of(nest, out, offset)});
  for (const LoopNest::Step& step : nest.steps) {
    if (step.kind != LoopNest::Step::Kind::read) continue;
    const Values& place = step.access.address->source->operands;
    work.touches.push_back({place[0], false, span_of(nest, step.access, place[1])});
  }
  return work;
}

std::optional<RowWork> work_of_routine(const Instruction& call) {
  if (!call.routine->by_rows) return std::nullopt;
  const RowWise& rows = *call.routine->by_rows;
  const std::int64_t size = call.result()->type.size();
  RowWork work{{rows.count, rows.least, rows.step, call.routine->cost},
               std::max(size, rows.count * rows.operand_row),
               {{call.result(), true, RowSpan(size)}}};
  const std::size_t first = call.adds ? 2 : 0;
  for (std::size_t i = first; i < call.operands.size(); i += 2) {
    Touch& touch = work.touches.emplace_back(Touch{call.operands[i], false, std::nullopt});
    if (i == first && rows.operand_row > 0)
      touch.span = RowSpan(rows.count * rows.operand_row, call.operands[i + 1]);
  }
  return work;
}

std::optional<RowWork> work_of(const Instruction& instruction) {
  if (instruction.once_in != nullptr) return std::nullopt;
  if (instruction.opcode == Opcode::routine) return work_of_routine(instruction);
  if (instruction.opcode == Opcode::undefined)
    return RowWork{{}, instruction.result()->type.size()};
  return is_fused_nest(instruction) ? work_of_nest(instruction) : std::nullopt;
}

/// Tells whether an instruction may write to an operand, or give it up.
bool changes_operand(const Instruction& instruction, std::size_t index) {
  if (instruction.opcode == Opcode::call) return instruction.consumes[index];
  if (instruction.opcode == Opcode::routine && !instruction.adds)
    return index < instruction.consumes.size();
  const bool changes_first = instruction.opcode == Opcode::update ||
                             instruction.opcode == Opcode::store || instruction.adds;
  return instruction.opcode == Opcode::nest || (changes_first && index == 0);
}

class ChainFinder {
 public:
  explicit ChainFinder(int threads) : threads_(threads) {}

  /// Gives false if the chain has to end before it.
  bool add(const Instruction& instruction) {
    if (instruction.opcode == Opcode::release) return add_release(instruction);
    const std::optional<RowWork> work = work_of(instruction);
    const bool is_large = work && work->size >= least_elements;
    if (!is_large && chain_.steps.empty()) return false;
    if (is_large || !is_independent(instruction)) return work && add_step(instruction, *work);
    chain_.prelude.push_back(&instruction);
    return true;
  }

  Chain finish() && {
    const std::int64_t count = wanted_strips();
    if (work_count_ > 1 && count > 1) {
      chain_.strips = Strips::cut(cuts_.rows, count, cuts_.step);
      place_temporaries(std::max(chain_.strips->length, chain_.strips->last_length()));
    }
    return std::move(chain_);
  }

 private:
  /// What the steps do with some memory, under all the names that changes in place give it.
  struct Storage {
    bool is_written = false, is_made = false, is_released = false;
    /// Whether all the touches have `span`.
    bool is_row_wise = true;
    std::optional<RowSpan> span = {};

    void note(const Touch& touch) {
      is_written |= touch.writes;
      is_row_wise &= touch.span.has_value() && span.value_or(*touch.span) == touch.span;
      if (touch.span) span = touch.span;
    }
  };
  /// By the first value that is in each.
  using Storages = std::map<const Value*, Storage>;

  const Value* first_in_storage_of(const Value* array) {
    // The address of a sequence's rows may be loaded from its word any number of times.
    if (array->type.form == Form::memory && array->source != nullptr)
      return memories_.try_emplace(array->source->region.start, array).first->second;
    return find_or(firsts_, array, array);
  }

  Storage* storage_if_used(const Value* value) {
    const auto found = storages_.find(first_in_storage_of(value));
    return found != storages_.end() ? &found->second : nullptr;
  }

  bool add_release(const Instruction& release) {
    if (chain_.steps.empty()) return false;
    Storage* const storage = storage_if_used(release.operands[0]);
    if (storage != nullptr) storage->is_released = true;
    (storage != nullptr ? chain_.steps : chain_.prelude).push_back(&release);
    return true;
  }

  /// Tells whether an instruction may run before the steps so far.
  bool is_independent(const Instruction& instruction) {
    if (is_loop(instruction) || instruction.opcode == Opcode::if_) return false;
    if (instruction.opcode == Opcode::call && !instruction.is_pure) return false;
    // A check may make room in a sequence, which moves its rows.
    if (instruction.opcode == Opcode::unless && touches_sequence_) return false;
    bool is_free = true;
    for_each_use(instruction, [&](const Value* value) {
      const Storage* const storage = storage_if_used(value);
      is_free &= storage == nullptr || !storage->is_written;
    });
    for (std::size_t i = 0; i < instruction.operands.size(); ++i)
      is_free &=
          !changes_operand(instruction, i) || storage_if_used(instruction.operands[i]) == nullptr;
    return is_free;
  }

  bool add_step(const Instruction& step, const RowWork& work) {
    const Cuts cuts = work.cuts.rows > 0 ? common_cuts(cuts_, work.cuts) : cuts_;
    // Work that could use more threads than the chain has strips is better left to itself.
    const std::int64_t pieces = std::max({pieces_, work.cuts.pieces(threads_), std::int64_t{2}});
    if (cuts.rows > 0 && cuts.most_strips() < pieces) return false;
    std::optional<Storages> changed = storages_after(step, work);
    if (!changed) return false;
    changed->merge(storages_);
    storages_ = *std::move(changed);
    cuts_ = cuts;
    pieces_ = pieces;
    work_count_ += work.touches.empty() ? 0 : 1;
    touches_sequence_ |= std::ranges::any_of(
        work.touches, [](const Touch& touch) { return touch.array->type.form == Form::memory; });
    chain_.steps.push_back(&step);
    return true;
  }

  /// Those that a step uses; or nothing, if one strip would then depend on another.
  std::optional<Storages> storages_after(const Instruction& step, const RowWork& work) {
    Storages changed;
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      const Value* const donor = donor_of(step, i);
      if (donor != nullptr) firsts_[step.results[i]] = first_in_storage_of(donor);
      if (donor == nullptr) changed[step.results[i]] = {.is_written = true, .is_made = true};
    }
    for (const Touch& touch : work.touches) {
      const Value* const first = first_in_storage_of(touch.array);
      Storage& storage = changed.try_emplace(first, find_or(storages_, first, {})).first->second;
      storage.note(touch);
      if (storage.is_written && !storage.is_row_wise) return std::nullopt;
    }
    return changed;
  }

  std::int64_t wanted_strips() const {
    constexpr std::int64_t most_for_each_thread = 2;
    std::int64_t bytes = 0;
    for (const auto& [first, storage] : storages_) {
      if (storage.span) bytes += storage.span->elements * bytes_of(first->type.dtype);
    }
    const std::int64_t for_threads =
        threads_ > 1 ? cuts_.pieces(most_for_each_thread * threads_) : 1;
    const std::int64_t wanted = std::max(divide_up(bytes, most_strip_bytes), for_threads);
    // All the threads should end together.
    const std::int64_t round =
        std::clamp<std::int64_t>(std::min(wanted, cuts_.most_strips()), 1, threads_);
    return round * std::min(divide_up(wanted, round), cuts_.most_strips() / round);
  }

  void place_temporaries(std::int64_t strip_length) {
    const auto is_temporary = [&](const Value* first) {
      const Storage& storage = storages_.at(first);
      return storage.is_made && storage.is_released && storage.span == RowSpan(first->type.size());
    };
    ArenaAllocator scratch(0);
    for (const Instruction* step : chain_.steps) {
      for (const Value* result : step->results) {
        const Value* const first = first_in_storage_of(result);
        if (!is_temporary(first)) continue;
        chain_.temporaries[result] =
            first != result ? chain_.temporaries.at(first)
                            : scratch.allocate(result->type.bytes() / cuts_.rows * strip_length);
      }
      if (step->opcode == Opcode::release && chain_.temporaries.contains(step->operands[0]))
        scratch.free(chain_.temporaries[step->operands[0]]);
    }
    chain_.scratch_bytes = scratch.size();
  }

  int threads_;
  Chain chain_;
  Cuts cuts_;
  /// The most threads that any one step could keep busy.
  std::int64_t pieces_ = 0;
  int work_count_ = 0;
  bool touches_sequence_ = false;
  Storages storages_;
  std::map<const Value*, const Value*> firsts_;
  std::map<std::int64_t, const Value*> memories_;
};

}  // namespace

const Instruction& Chain::costliest() const {
  return *std::ranges::max(steps, {}, [](const Instruction* step) {
    return step->opcode == Opcode::routine ? step->routine->cost : 0;
  });
}

Chain chain_at(std::span<Instruction* const> code, int threads) {
  ChainFinder finder(threads);
  for (const Instruction* instruction : code) {
    if (!finder.add(*instruction)) break;
  }
  return std::move(finder).finish();
}

}  // namespace sluice::ir
