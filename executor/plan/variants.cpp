#include "executor/plan/variants.h"

#include "core/support/errors.h"
#include "executor/compiler/printer.h"
#include "executor/interpreter/interpreter.h"
#include "executor/jit/machine_code.h"
#include "executor/runtime/stack_guard.h"

namespace sluice {

Variants::Variants(ir::Source source, Optimizations optimizations)
    : source_(std::move(source)),
      optimizations_(optimizations),
      is_wanted_(optimizations.has(Optimization::compilation)),
      is_varying_(source_.list.input_count) {}

bool Variants::is_hot() const {
  constexpr Cost::Time least(200'000);
  constexpr Cost::Time for_each_step(10'000);
  constexpr Cost::Time for_each_pair(40);  // Register allocation takes quadratic time.
  const std::size_t size = step_count() + source_.list.variables.size();
  // Inputs that never settle get ever fewer variants.
  const int doublings = std::clamp(count() - most_kept + 1, 0, 24);
  const Cost::Time cost =
      (least + (for_each_step + for_each_pair * size) * size) * (1 << doublings);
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
  // A loop that has popped its last element is about to end, and no longer shows what it pops.
  has_waited_ = !has_waited_ && !is_eager() && entry.has_empty_sequence();
  if (has_waited_) return;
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
  const std::optional<ir::VectorUnit> vectors =
      optimizations_.has(Optimization::machine_code)
          ? ir::machine_vectors(optimizations_.has(Optimization::wide_vectors))
          : std::nullopt;
  const ir::Target target{vectors.value_or(ir::interpreted_vectors), run.threads(),
                          optimizations_.has(Optimization::strip_mining)};
  const ir::CompilerOptions options{target, optimizations_};
  std::optional<ir::CompiledFrame> compiled =
      ir::compile(source_, std::move(observed), options, run);
  if (!compiled) return nullptr;
  auto variant = std::make_shared<Variant>(Variant{*std::move(compiled), nullptr});
  if (vectors) variant->code = ir::machine_code(variant->compiled.lowered, *vectors);
  if (!variant->code) variant->code = ir::interpreted_code(variant->compiled.lowered);
  return variant;
}

std::string Variants::listing(std::string_view title) const {
  std::string text;
  for (const std::shared_ptr<const Variant>& variant : list()) {
    text += fmt::format("# {}\n{}\n# {}, lowered\n", title,
                        to_string(*variant->compiled.translated.function), title);
    for (const auto& function : variant->compiled.lowered.functions)
      text += to_string(*function) + "\n";
    const std::string instructions = variant->code->listing();
    if (!instructions.empty())
      text += fmt::format("# {}, as machine code\n{}\n", title, instructions);
  }
  return text;
}

}  // namespace sluice
