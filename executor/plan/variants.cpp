#include "executor/plan/variants.h"

#include "core/support/errors.h"
#include "executor/compiler/printer.h"
#include "executor/interpreter/interpreter.h"
#include "executor/jit/machine_code.h"
#include "executor/runtime/stack_guard.h"

namespace sluice {

Variants::Variants(ir::Source source, std::span<const Optimization> without)
    : source_(std::move(source)),
      without_(without),
      is_eager_(std::ranges::count(without, Optimization::tiering) > 0),
      is_wanted_(std::ranges::count(without, Optimization::compilation) == 0),
      is_varying_(source_.list.input_count) {}

bool Variants::is_hot() const {
  constexpr Cost::Time least(200'000);
  constexpr Cost::Time for_each_step(10'000);
  // Inputs that never settle get ever fewer variants.
  const int doublings = std::clamp(count() - most_kept + 1, 0, 24);
  const Cost::Time cost = (least + for_each_step * step_count()) * (1 << doublings);
  return is_wanted() && (is_eager() || heat_.load(std::memory_order_relaxed) >= cost.count());
}

Variants::List Variants::list() const {
  const std::scoped_lock lock(listing_);
  return list_;
}

void Variants::compile(ir::Entry& entry, Run& run) {
  const std::unique_lock compiling(compiling_, std::try_to_lock);
  if (!compiling || !has_stack_room()) return;
  ir::Signature observed = entry.observe(inputs_to_note(entry));
  if (entry.is_put_off()) return;
  std::shared_ptr<const Variant> variant = compile(std::move(observed), run);
  heat_ = 0;
  if (!variant) {
    is_wanted_ = false;
    return;
  }
  const std::scoped_lock lock(listing_);
  list_.insert(list_.begin(), std::move(variant));
  if (list_.size() > most_kept) list_.pop_back();
  ++count_;
}

/// A loop's invariants and lists may be taken for constants, until they are seen to vary.
std::vector<bool> Variants::inputs_to_note(ir::Entry& entry) {
  for (const std::shared_ptr<const Variant>& variant : list()) {
    if (!entry.has_types_of(variant->signature())) continue;
    for (int input = 0; input < std::ssize(is_varying_); ++input) {
      if (!entry.has_value_of(variant->signature()[input], input) && !entry.is_put_off())
        is_varying_[input] = true;
    }
  }
  std::vector<bool> notes = is_varying_;
  notes.flip();
  for (const CallList::Variable& variable : source_.list.variables) {
    if (entry.input(static_cast<int>(variable.slot)).dtype() != DType::variant)
      notes[variable.slot] = false;
  }
  return notes;
}

std::shared_ptr<const Variant> Variants::compile(ir::Signature observed, Run& run) const {
  const bool wants_machine_code = std::ranges::count(without_, Optimization::machine_code) == 0;
  const std::optional<ir::VectorUnit> vectors =
      wants_machine_code ? ir::machine_vectors() : std::nullopt;
  const ir::CompilerOptions options{{vectors.value_or(ir::interpreted_vectors), run.threads()},
                                    without_};
  std::optional<ir::CompiledFrame> compiled =
      ir::compile(source_, std::move(observed), options, run);
  if (!compiled) return nullptr;
  auto variant = std::make_shared<Variant>(Variant{*std::move(compiled), nullptr});
  if (vectors) variant->code = ir::machine_code(variant->compiled.lowered);
  if (!variant->code) variant->code = ir::interpreted_code(variant->compiled.lowered);
  return variant;
}

std::string Variants::listing() const {
  const std::string frame = source_.frame == Frame::root
                                ? "The root frame"
                                : fmt::format("Frame '{}'", escape_controls(source_.list.frame));
  std::string text;
  for (const std::shared_ptr<const Variant>& variant : list()) {
    text += fmt::format("# {}\n{}\n# {}, lowered\n", frame,
                        to_string(*variant->compiled.translated.function), frame);
    for (const auto& function : variant->compiled.lowered.functions)
      text += to_string(*function) + "\n";
    const std::string instructions = variant->code->listing();
    if (!instructions.empty())
      text += fmt::format("# {}, as machine code\n{}\n", frame, instructions);
  }
  return text;
}

}  // namespace sluice
