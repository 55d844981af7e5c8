#include "executor/compiler/lowering/strips.h"

#include <algorithm>

#include "core/ops/ranges.h"

namespace sluice::ir {
namespace {

std::int64_t divide_to_nearest(std::int64_t count, std::int64_t divisor) {
  return (count + divisor / 2) / divisor;
}

}  // namespace

Strips Strips::cut(std::int64_t rows, std::int64_t wanted, std::int64_t step) {
  if (2 * step * wanted > rows) step = 1;
  const std::int64_t length = step * divide_to_nearest(rows, step * wanted);
  return {rows, length, divide_to_nearest(rows, length)};
}

StripLoop::StripLoop(LoweredFrame& frame, const VectorUnit& vectors, Strips strips, Scratch scratch)
    : frame_(frame),
      vectors_(vectors),
      scratch_(scratch.address),
      program_{strips, scratch.bytes} {}

std::size_t StripLoop::word_for(Value* argument, std::int64_t bytes_in_a_row) {
  const bool is_scratch = argument == scratch_;
  if (is_scratch) bytes_in_a_row = 0;
  const auto [known, is_new] =
      known_words_.try_emplace({argument, bytes_in_a_row}, arguments_.size());
  if (is_new) {
    arguments_.push_back(is_scratch ? frame_.functions[0]->constant(std::int64_t{0}) : argument);
    program_.words.push_back({bytes_in_a_row, is_scratch});
  }
  return known->second;
}

void StripLoop::add(const Routine& routine, const std::vector<Operand>& operands) {
  const std::int64_t rows_in_each = routine.by_rows.value().count / program_.strips.rows;
  Step& step = program_.steps.emplace_back(Step{routine.by_rows});
  for (const auto& [access, dtype] : operands) {
    step.operands.emplace_back(
        word_for(access.address, rows_in_each * access.strides[0] * bytes_of(dtype)),
        access.start * bytes_of(dtype));
  }
  program_.cost += routine.cost;
  builders_.clear();
}

void StripLoop::add(LoopNest nest, int axis) {
  if (builders_.empty()) open_functions();
  program_.cost += nest.cost();
  if (builders_.size() > 1) emit_strip(builders_[1], nest, axis, program_.strips.last_length());
  emit_strip(builders_[0], std::move(nest), axis, program_.strips.length);
}

void StripLoop::open_functions() {
  const auto first = static_cast<int>(frame_.functions.size());
  const bool is_last_alike = program_.strips.last_length() == program_.strips.length;
  builders_.emplace_back(frame_.add_function());
  if (!is_last_alike) builders_.emplace_back(frame_.add_function());
  program_.steps.push_back({.functions = {first, is_last_alike ? first : first + 1}});
}

/// The function's parameter is the address of the strip's words.
void StripLoop::emit_strip(Builder& builder, LoopNest nest, int axis, std::int64_t length) {
  std::map<std::size_t, Value*> loaded;
  const auto import = [&](Value* value, std::int64_t bytes_in_a_row) {
    if (value->is_constant() && bytes_in_a_row == 0) return builder.constant(value->constant);
    const std::size_t word = word_for(value, bytes_in_a_row);
    if (!loaded.contains(word)) {
      loaded[word] =
          builder.load(value->type, builder.function().body.parameters[0], builder.offset(0),
                       static_cast<std::int64_t>(word) * word_bytes / bytes_of(value->type.dtype));
    }
    return loaded[word];
  };
  for (LoopNest::Step& step : nest.steps) {
    if (step.scalar != nullptr) step.scalar = import(step.scalar, 0);
  }
  const std::int64_t rows_in_each = nest.sizes[axis] / program_.strips.rows;
  nest.for_each_access([&](LoopNest::Access& access, DType dtype) {
    access.address = import(access.address, rows_in_each * access.strides[axis] * bytes_of(dtype));
  });
  nest.sizes[axis] = rows_in_each * length;
  emit_nest(builder, std::move(nest), vectors_);
}

HostFunction StripLoop::host() const {
  return [program = program_](Activation& activation, const std::uint64_t* arguments) {
    const std::int64_t count = program.strips.count;
    for_each_range(KernelCall(activation.context(), nullptr, {}, {}), count,
                   work_in_a_nanosecond * program.cost / count,
                   [&](std::int64_t first, std::int64_t last) {
                     program.run_strips(activation, arguments, first, last);
                   });
  };
}

void StripLoop::Program::run_strips(Activation& activation, const std::uint64_t* arguments,
                                    std::int64_t first, std::int64_t last) const {
  const KernelCall call(activation.context(), nullptr, {}, {});
  const std::int64_t scratch_words = divide_up(scratch_bytes, word_bytes);
  Tensor memory = call.allocate(DType::uint64, {scratch_words + std::ssize(words)});
  auto* const scratch = static_cast<std::uint64_t*>(memory.mutable_data());
  std::uint64_t* const own_words = scratch + scratch_words;
  for (std::int64_t strip = first; strip < last; ++strip) {
    activation.context().check();
    for (std::size_t i = 0; i < words.size(); ++i) {
      own_words[i] = words[i].is_scratch
                         ? to_address(scratch)
                         : arguments[i] + strips.first(strip) * words[i].bytes_in_a_row;
    }
    for (const Step& step : steps) {
      step.routine ? run_routine(step, call, own_words, strip)
                   : activation.run_function(step.functions.at(strip + 1 == strips.count ? 1 : 0),
                                             own_words);
    }
  }
}

void StripLoop::Program::run_routine(const Step& step, const KernelCall& call,
                                     const std::uint64_t* own_words, std::int64_t strip) const {
  std::array<void*, 1 + Routine::most_operands> places = {};
  std::ranges::transform(step.operands, places.begin(), [&](const auto& operand) {
    return from_address<void>(own_words[operand.first] + operand.second);
  });
  const RowWise& routine = step.routine.value();
  const std::int64_t rows_in_each = routine.count / strips.rows;
  routine.run(call, &places[1], places[0], rows_in_each * strips.first(strip),
              rows_in_each * strips.first(strip + 1));
}

}  // namespace sluice::ir
