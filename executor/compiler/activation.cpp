#include "executor/compiler/activation.h"

#include <algorithm>

#include "core/ops/ranges.h"

namespace sluice::ir {

Function& LoweredFrame::add_function() {
  Function& function = *functions.emplace_back(std::make_unique<Function>());
  function.body.parameters = {function.new_value(Type::of(DType::int64))};
  return function;
}

bool Activation::prepare(const Setup& setup, Entry& entry, Run& run) {
  constexpr std::int64_t most_kept_bytes = 1 << 14;
  const std::int64_t bytes = setup.lowered.arena_bytes;
  const Shape words = {divide_up(bytes, word_bytes)};
  last_sizes_.resize(setup.signature.size());
  const bool is_large = bytes > most_kept_bytes;
  if ((is_large && !has_ample_room(run.memory(), bytes)) ||
      !entry.pack(setup.signature, last_sizes_)) {
    return false;
  }
  Tensor& arena = is_large ? large_arena_ : small_arena_;
  if (!arena.has_value() || arena.size() < words[0]) {
    arena = allocate_tensor(DType::uint64, words, is_large ? run.memory() : nullptr);
  }
  arena_ = static_cast<std::uint64_t*>(arena.mutable_data());
  setup_.emplace(setup);
  entry_ = &entry;
  run_ = &run;
  return true;
}

Activation::Outcome Activation::run(std::int64_t iteration, Cost::Time stretch,
                                    std::span<Tensor> outputs) {
  stretch_ = stretch;
  polls_ = {};
  host_time_ = {};
  arena_[header::activation] = to_address(this);
  arena_[header::has_paused] = arena_[header::trips] = 0;
  first_iteration_ = iteration;
  pass_inputs();
  const Clock::time_point start = run_->is_profiled() ? Clock::now() : Clock::time_point();
  const bool has_ended = setup_->code.run(0, arena_);
  close_sequences();
  if (!has_ended) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (run_->is_profiled()) {
    run_->profile_call(setup_->frame, "(compiled)", Clock::now() - start - host_time_);
  }

  const auto result = [&](std::size_t index) {
    return take(from_address<Cell>(word(static_cast<int>(index), header::cell)));
  };
  for (std::size_t i = 0; i < setup_->variables.size(); ++i)
    entry_->input(setup_->variables[i]) = result(i);
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = result(i);
  const Outcome outcome{iteration + trips(), is_paused(), polls_.has_slowed};
  free_cells_.clear();
  for (Cell& cell : cells_) {
    TensorAccess::clear(cell.tensor);
    free_cells_.push_back(&cell);
  }
  large_arena_ = Tensor();
  return outcome;
}

void Activation::pass_inputs() {
  auto variable = setup_->variables.begin();
  for (int input = 0; input < std::ssize(setup_->signature); ++input) {
    const Assumption::Kind kind = setup_->signature[input].kind;
    const bool is_variable = variable != setup_->variables.end() && *variable == input;
    if (is_variable) ++variable;
    if (kind == Assumption::Kind::sequence) {
      publish_rows(input);
      word(input, header::size) = entry_->rows(input).size();
    } else if (kind == Assumption::Kind::variable) {
      word(input, header::cell) = to_address(new_cell(entry_->variable_value(input)));
    } else {
      Tensor& tensor = entry_->input(input);
      word(input, header::cell) =
          to_address(new_cell(is_variable || setup_->frame.empty() ? std::move(tensor) : tensor));
    }
  }
  are_sequences_open_ = true;
}

bool Activation::call_host(std::uint64_t* arena, std::int64_t index) noexcept {
  Activation& self = *from_address<Activation>(arena[header::activation]);
  try {
    self.call(self.setup_->lowered.hosts[index]);
    return true;
  } catch (...) {
    self.failure_ = std::current_exception();
    return false;
  }
}

void Activation::call(const Host& host) try {
  if (host.name.empty() || !run_->is_profiled()) return host.run(*this, arena_ + host.first_word);
  const Clock::time_point start = Clock::now();
  host.run(*this, arena_ + host.first_word);
  const Clock::duration time = Clock::now() - start;
  host_time_ += time;
  if (host.node == nullptr) return;  // A loop accounts for itself.
  run_->profile_call(host.frames.empty() ? setup_->frame : host.frames.back(), host.name, time);
} catch (...) {
  Tag tag;
  const std::uint64_t* iteration = arena_ + host.first_word - host.frames.size();
  for (const std::string_view frame : host.frames) {
    tag.push_back({std::string(frame), static_cast<std::int64_t>(*iteration++)});
  }
  if (!tag.empty()) tag.front().iteration += first_iteration_;
  rethrow_at(host.node, tag);
}

Cell* Activation::new_cell(Tensor tensor, bool is_writable) {
  if (free_cells_.empty()) free_cells_.push_back(&cells_.emplace_back());
  Cell* const cell = free_cells_.back();
  free_cells_.pop_back();
  cell->tensor = std::move(tensor);
  cell->elements = cell->tensor.data();
  cell->is_writable = is_writable ? 1 : 0;
  return cell;
}

Tensor Activation::take(Cell* cell) {
  free_cells_.push_back(cell);
  return std::move(cell->tensor);
}

std::span<Tensor> Activation::scratch(std::size_t count) {
  if (count > scratch_.size()) scratch_.resize(count);
  return {scratch_.data(), count};
}

void Activation::poll() {
  run_->check();
  const Clock::time_point now = Clock::now();
  if (polls_.count++ == 0) polls_.first = polls_.last = now;
  constexpr std::chrono::milliseconds noticeable(2);
  const Clock::duration gap = now - polls_.last;
  polls_.has_slowed |= polls_.count > 2 && gap > noticeable &&
                       gap * (polls_.count - 2) > 8 * (polls_.last - polls_.first);
  polls_.last = now;
  if (polls_.has_slowed || now - polls_.first >= stretch_) arena_[header::limit] = 0;
}

bool Activation::make_room(int input, std::int64_t index) {
  if (index < 0 || index >= entry_->capacity(input)) return false;
  const Assumption& assumed = setup_->signature[input];
  PackedRows& rows = entry_->rows(input);
  rows.set_size(static_cast<std::int64_t>(word(input, header::size)));
  std::int64_t room = std::clamp(grown(rows.room()), index + 1, entry_->capacity(input));
  if (!has_ample_room(run_->memory(), rows.bytes_to_reserve(assumed.type, room, assumed.access))) {
    // The kernels, which take memory an element at a time, are to go on once this trip has ended.
    arena_[header::limit] = 0;
    room = std::min(room, index + 1 + index / 8);
  }
  rows.reserve(assumed.type, room, assumed.access, run_->memory());
  publish_rows(input);
  return true;
}

void Activation::reserve_for_trips(std::int64_t trips) {
  // A larger bound may only stand for "until something else ends the loop".
  constexpr std::int64_t most_trusted = 1 << 22;
  for (int input = 0; input < std::ssize(setup_->signature); ++input) {
    const Assumption& assumed = setup_->signature[input];
    if (assumed.step <= 0) continue;
    const std::int64_t size = entry_->rows(input).size();
    entry_->reserve(input, assumed, size + std::clamp<std::int64_t>(trips, 0, most_trusted));
    publish_rows(input);
  }
}

const Tensor& Activation::give_up_sequence(int input) {
  close_sequences();
  return entry_->input(input);
}

void Activation::publish_rows(int input) {
  const PackedRows& rows = entry_->rows(input);
  word(input, header::elements) = to_address(rows.elements());
  word(input, header::marks) = to_address(rows.marks());
  word(input, header::room) = std::min(rows.room(), entry_->capacity(input));
}

void Activation::close_sequences() {
  if (!std::exchange(are_sequences_open_, false)) return;
  for (int input = 0; input < std::ssize(setup_->signature); ++input) {
    if (setup_->signature[input].kind != Assumption::Kind::sequence) continue;
    const std::int64_t size = static_cast<std::int64_t>(word(input, header::size)) +
                              setup_->signature[input].step * trips();
    entry_->rows(input).set_size(size);
    if (!is_paused()) last_sizes_[input] = size;
  }
  entry_->unlock();
}

}  // namespace sluice::ir
