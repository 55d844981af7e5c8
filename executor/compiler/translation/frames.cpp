/// Translates the steps of a frame: its guards become branches, and its inner loops are inlined.

#include <algorithm>
#include <map>

#include "core/graph/graph_data.h"
#include "executor/compiler/passes/counters.h"
#include "executor/compiler/translation/joins.h"
#include "executor/compiler/translation/pausing.h"
#include "executor/compiler/translation/while_loop.h"

namespace sluice::ir {
namespace {

// Past these, compiling would take too long, or too much of the stack.
constexpr std::size_t most_steps = 4000;
constexpr int most_values = 50'000;
constexpr int deepest_nesting = 32;

/// Thrown for a frame that only the baseline can run.
struct Unsupported {};

/// What the translators of a frame and of its inner loops share.
struct Nest {
  const Source& source;
  Attempt& attempt;
  std::size_t steps = 0;
  int depth = 0;
};

class FrameTranslator {
 public:
  FrameTranslator(Nest& nest, int frame, const CallList& list, const std::vector<Symbol>& inputs)
      : nest_(nest),
        attempt_(nest.attempt),
        builder_(attempt_.builder()),
        guards_(nest.source.graph.structure().guards()),
        frame_(frame),
        list_(list),
        slots_(list.slots.size()),
        last_reads_(list.slots.size()) {
    nest.steps += list.node_steps;
    std::ranges::copy(inputs, slots_.begin());
    for (std::size_t i = 0; i < list.steps.size(); ++i) {
      for (const Slot slot : list.steps[i].reads) last_reads_[slot] = i;
    }
    for (Slot slot = 0; slot < list.slots.size(); ++slot) {
      const bool is_output =
          slot >= list.input_count && slot < list.input_count + list.output_count;
      if (is_output || list.slots[slot].is_pinned) last_reads_[slot] = list.steps.size();
      if (list.slots[slot].constant.has_value())
        slots_[slot] = Symbol::of(builder_.constant(list.slots[slot].constant));
    }
  }

  Values translate_root() {
    // The IR has no dead values, so a frame whose result may be one stays in the baseline.
    const auto is_output = [&](Slot slot) {
      return slot >= list_.input_count && slot < list_.input_count + list_.output_count;
    };
    for (const Step& step : list_.steps) {
      if (step.guard != Guard::always && std::ranges::any_of(step.writes, is_output))
        throw Unsupported();
    }
    translate_block(0, list_.node_steps, Guard::always);
    Values outputs;
    for (Slot i = 0; i < list_.output_count; ++i)
      outputs.push_back(attempt_.boxed(slots_[list_.input_count + i]));
    return outputs;
  }

  /// Gives the inputs as they are when the loop ends. One that `can_pause` is the outermost.
  std::span<const Symbol> translate_loop(bool can_pause) {
    const std::optional<WhileLoop> parts = WhileLoop::of(list_, guards_);
    if (!parts) throw Unsupported();
    loop_ = *parts;
    Instruction loop{.opcode = Opcode::loop,
                     .operands = {builder_.offset(0)},
                     .regions = std::vector<Region>(2),
                     .name = list_.frame};
    const std::vector<Joined> forms =
        map_to_vector(list_.variables, [&](const CallList::Variable& variable) {
          const Symbol& first = slots_[variable.slot];
          const bool is_opaque =
              attempt_.hypotheses().opaque_variables.contains({frame_, variable.slot});
          const Joined form =
              is_opaque ? Joined::opaque(first) : Joined::of(attempt_, first, first);
          expect_current(first);
          form.flatten(attempt_, first, loop.operands);
          return form;
        });
    Instruction& added = builder_.add(std::move(loop));
    const std::vector<int> versions_before = attempt_.versions();
    const std::vector<int> versions_at_head = renew_carried_lists();
    builder_.in(added.regions[0], [&] { translate_condition(forms, can_pause); });
    builder_.in(added.regions[1], [&] { translate_body(forms, can_pause); });
    settle_versions(versions_before, versions_at_head);
    bind_variables(forms, added.results, &added);
    if (can_pause) {
      pausing::reserve_for_trips(attempt_, added);
      assume_natural_counters(added);
      pausing::end_loop(attempt_, added);
    }
    return std::span(slots_).first(list_.input_count);
  }

 private:
  // Loops.

  /// Inside a loop, a list that it changes is valid only as its variable.
  std::vector<int> renew_carried_lists() {
    std::vector<int>& versions = attempt_.versions();
    std::vector<bool> is_carried(versions.size());
    for (const CallList::Variable& variable : list_.variables) {
      const Symbol& symbol = slots_[variable.slot];
      if (symbol.kind != Symbol::Kind::sequence || attempt_.assumption(symbol.input).is_locked())
        continue;
      if (is_carried[symbol.input]) attempt_.give_up(symbol.input);
      is_carried[symbol.input] = true;
      versions[symbol.input] = attempt_.new_version();
    }
    return versions;
  }

  void settle_versions(const std::vector<int>& before, const std::vector<int>& at_head) {
    std::vector<int>& versions = attempt_.versions();
    for (int input = 0; input < std::ssize(versions); ++input) {
      if (versions[input] == at_head[input]) {
        versions[input] = before[input];
      } else if (at_head[input] == before[input]) {
        attempt_.give_up(input);  // Every iteration changes the same old list.
      }
    }
  }

  /// The outermost loop may start at any iteration. A counter that is seen not to be negative is
  /// taken to be so at each start, which lets the checks of its indices go.
  void assume_natural_counters(Instruction& loop) {
    for (const CallList::Variable& variable : list_.variables) {
      const auto input = static_cast<int>(variable.slot);
      const auto index =
          std::ranges::find(loop.results, slots_[input].value) - loop.results.begin();
      if (!attempt_.assumption(input).is_natural || index == std::ssize(loop.results) ||
          step_of(loop, index).value_or(0) <= 0)
        continue;
      Value*& first = loop.operands[index];
      builder_.in(attempt_.trips().prologue, [&] {
        first = builder_.apply(Primitive::maximum, {first, builder_.number(first->type.dtype, 0)});
      });
      attempt_.counters().insert(input);
    }
  }

  void bind_variables(const std::vector<Joined>& forms, Values& values, Instruction* source) {
    values = {builder_.function().new_value(Type::of(DType::int64), source)};  // The trips.
    for (std::size_t i = 0; i < forms.size(); ++i) {
      slots_[list_.variables[i].slot] = forms[i].make(attempt_, values, source);
    }
  }

  void translate_condition(const std::vector<Joined>& forms, bool can_pause) {
    Region& region = builder_.region();
    const std::vector<int> versions = attempt_.versions();
    bind_variables(forms, region.parameters, nullptr);
    const auto test = [&] {
      translate_block(0, loop_.body, Guard::always);
      return holds(guards_.last(list_.goes_on));
    };
    region.yields = {can_pause ? pausing::unless_paused(attempt_, test) : test()};
    for (int input = 0; input < std::ssize(versions); ++input) {
      if (attempt_.versions()[input] != versions[input]) attempt_.give_up(input);
    }
  }

  void translate_body(const std::vector<Joined>& forms, bool can_pause) {
    Region& region = builder_.region();
    bind_variables(forms, region.parameters, nullptr);
    if (can_pause) attempt_.trips().body = &region;
    for (const std::size_t index : loop_.repeated) translate_step(list_.steps[index]);
    translate_block(loop_.body, list_.node_steps, list_.goes_on);
    region.yields = {builder_.apply(Primitive::add, {region.parameters[0], builder_.offset(1)})};
    for (std::size_t i = 0; i < forms.size(); ++i) {
      const Symbol& next = read(list_.variables[i].next);
      expect_current(next);
      if (!forms[i].suits(attempt_, next)) {
        attempt_.hypotheses().opaque_variables.insert({frame_, list_.variables[i].slot});
        attempt_.retry();
      }
      forms[i].flatten(attempt_, forms[i].suits(attempt_, next) ? next : Symbol(), region.yields);
    }
  }

  // Branches.

  /// The steps in [first, last) are all under `guard`.
  void translate_block(std::size_t first, std::size_t last, Guard guard) {
    if (++nest_.depth > deepest_nesting) throw Unsupported();
    while (first < last) {
      if (list_.steps[first].guard == guard) {
        translate_step(list_.steps[first++]);
        continue;
      }
      const std::vector<Arm> arms = arms_from(first, last, guard);
      first = arms.back().last;
      translate_arms(arms, first, 0);
    }
    --nest_.depth;
  }

  /// Consecutive steps under one side of a predicate.
  struct Arm {
    Guard guard;
    std::size_t first, last;
  };

  /// The arms for different sides of one predicate that follow one another.
  std::vector<Arm> arms_from(std::size_t first, std::size_t last, Guard outer) const {
    std::vector<Arm> arms;
    for (; first < last && list_.steps[first].guard != outer; ++first) {
      Guard guard = list_.steps[first].guard;
      while (guards_.depth(guard) > guards_.depth(outer) + 1) guard = guards_.parent(guard);
      if (guards_.depth(guard) <= guards_.depth(outer) || guards_.parent(guard) != outer)
        throw Unsupported();
      if (!arms.empty() && arms.back().guard == guard) {
        ++arms.back().last;
      } else if (std::ranges::all_of(
                     arms, [&](const Arm& arm) { return guards_.excludes(arm.guard, guard); })) {
        arms.push_back({guard, first, first + 1});
      } else {
        break;
      }
    }
    return arms;
  }

  /// A chain of branches. `end` is the step after them all, and `tested` sides have been ruled out.
  void translate_arms(std::span<const Arm> arms, std::size_t end, int tested) {
    if (arms.empty()) return;
    if (tested > deepest_nesting) throw Unsupported();
    const Condition condition = guards_.last(arms[0].guard);
    const auto then = [&] { translate_block(arms[0].first, arms[0].last, arms[0].guard); };
    const auto otherwise = [&] { translate_arms(arms.subspan(1), end, tested + 1); };
    if (tested + 1 == guards_.predicate(condition.predicate).sides) return then();
    Value* const is_taken = holds(condition);
    if (is_taken->is_constant()) return is_integer(is_taken, 0) ? otherwise() : then();
    Instruction& branch = add_branch(is_taken);
    const std::array sides = {translate_side(branch.regions[0], then),
                              translate_side(branch.regions[1], otherwise)};
    join(branch, sides, end);
  }

  Instruction& add_branch(Value* condition) {
    return builder_.add({Opcode::if_, {condition}, {}, std::vector<Region>(2)});
  }

  /// The slots that one side of a branch has written, and the versions that it has left.
  struct Side {
    std::map<Slot, Symbol> written;
    std::vector<int> versions;
  };

  Side translate_side(Region& region, const std::function<void()>& translate) {
    const std::size_t start = overwritten_.size();
    const std::vector<int> versions = attempt_.versions();
    builder_.in(region, translate);
    Side side{{}, std::exchange(attempt_.versions(), versions)};
    for (; overwritten_.size() > start; overwritten_.pop_back()) {
      const auto& [slot, former] = overwritten_.back();
      side.written.try_emplace(slot, std::exchange(slots_[slot], former));
    }
    return side;
  }

  void join(Instruction& branch, const std::array<Side, 2>& sides, std::size_t end) {
    std::vector<int>& versions = attempt_.versions();
    for (std::size_t input = 0; input < versions.size(); ++input) {
      const int first = sides[0].versions[input];
      versions[input] = first == sides[1].versions[input] ? first : attempt_.new_version();
    }
    std::map<Slot, Symbol> written = sides[0].written;
    written.insert(sides[1].written.begin(), sides[1].written.end());
    for (const auto& [slot, unused] : written) {
      if (last_reads_[slot] < end) continue;
      const std::array symbols = {find_or(sides[0].written, slot, slots_[slot]),
                                  find_or(sides[1].written, slot, slots_[slot])};
      const Joined form = Joined::of(attempt_, symbols[0], symbols[1]);
      for (const int side : {0, 1}) {
        const Symbol& symbol = symbols[side];
        if (symbol.kind == Symbol::Kind::sequence &&
            symbol.version != sides[side].versions[symbol.input]) {
          attempt_.give_up(symbol.input);
        }
        Region& region = branch.regions[side];
        builder_.in(region, [&] { form.flatten(attempt_, symbol, region.yields); });
      }
      write(slot, form.make(attempt_, branch.results, &branch));
    }
  }

  Value* holds(Condition condition) {
    const Term predicate(builder_,
                         scalar_predicate(list_.predicates.at(condition.predicate), nullptr));
    if (predicate.dtype() == DType::boolean)
      return (condition.side == 1 ? predicate : !predicate).value();
    const int last = guards_.predicate(condition.predicate).sides - 1;
    return (condition.side < last ? predicate == condition.side
                                  : !is_index(predicate, predicate.number(last)))
        .value();
  }

  /// Unless it is sure to be a scalar, a call checks that it is, and blames `node` if not.
  Value* scalar_predicate(Slot slot, const Node* node) {
    Value* const predicate = attempt_.boxed(read(slot));
    if (predicate->is_machine()) return predicate;
    const auto check = [](Activation& /*activation*/, KernelCall& call) {
      side_taken(call.input(0), 1);
      call.set_output(0, call.take(0));
    };
    builder_.blame(node);
    return builder_.add(
        {.opcode = Opcode::call,
         .operands = {predicate},
         .callee = std::make_shared<Callee>(Callee{check})},
        Type::of(list_.slots[slot].dtype == DType::int32 ? DType::int32 : DType::boolean));
  }

  // Steps.

  const Symbol& read(Slot slot) const {
    if (slots_[slot].kind == Symbol::Kind::missing) throw Unsupported();
    return slots_[slot];
  }

  void write(Slot slot, const Symbol& symbol) {
    overwritten_.emplace_back(slot, std::exchange(slots_[slot], symbol));
  }

  void expect_current(const Symbol& symbol) {
    if (symbol.kind == Symbol::Kind::sequence && !attempt_.is_current(symbol))
      attempt_.give_up(symbol.input);
  }

  void translate_step(const Step& step) {
    if (step.kind == Step::Kind::move) return write(step.writes[0], read(step.reads[0]));
    if (step.kind == Step::Kind::check_scalar) {
      scalar_predicate(step.reads[0], step.operation->node);
      return;
    }
    if (step.leaves_inputs && slots_[step.writes[0]].kind == Symbol::Kind::sequence) return;
    const std::vector<Symbol> inputs =
        map_to_vector(step.reads, [&](Slot slot) { return read(slot); });
    const std::vector<Symbol> outputs =
        step.frame >= 0 ? translate_inner_loop(step, inputs) : translate_node(step, inputs);
    for (std::size_t port = 0; port < outputs.size(); ++port)
      write(step.writes[port], outputs[port]);
    if (builder_.function().value_count() > most_values) throw Unsupported();
  }

  std::vector<Symbol> translate_node(const Step& step, const std::vector<Symbol>& inputs) {
    return translate_operation(
        attempt_, *step.operation, inputs,
        map_to_vector(step.operation->node->outputs(), &sluice::Value::type));
  }

  /// A loop with opaque inputs, or with inputs that its own steps leave, is called, since it can
  /// then observe them. So is one that reads a variable: it may be waiting for another thread to
  /// write that, and so must be able to pause.
  std::vector<Symbol> translate_inner_loop(const Step& step, const std::vector<Symbol>& inputs) {
    const auto is_observable = [](const Symbol& input) {
      if (input.kind == Symbol::Kind::variable) return true;
      const DType dtype = input.is_opaque() ? input.value->type.dtype : DType::unknown;
      return dtype == DType::variant || MachineTypes::contains(dtype);
    };
    const CallList* const inner = nest_.source.inner_list(step.frame);
    if (inner == nullptr || nest_.steps + inner->node_steps > most_steps ||
        nest_.depth > deepest_nesting / 2 || std::ranges::any_of(inputs, is_observable) ||
        inner->passed_count < inner->input_count || !WhileLoop::of(*inner, guards_)) {
      const auto type_of = [](const Node* exit) { return exit->output().type(); };
      return translate_operation(
          attempt_, *step.operation, inputs,
          map_to_vector(nest_.source.graph.frames()[step.frame].exits, type_of));
    }
    FrameTranslator translator(nest_, step.frame, *inner, inputs);
    const std::int64_t gain_before = attempt_.gain();
    const std::span<const Symbol> last = translator.translate_loop(false);
    constexpr int likely_trips = 4;
    attempt_.gain() = gain_before + likely_trips * (attempt_.gain() - gain_before);
    return map_to_vector(inner->exits, [&](Slot slot) { return last[slot]; });
  }

  Nest& nest_;
  Attempt& attempt_;
  Builder& builder_;
  const Guards& guards_;
  int frame_;
  const CallList& list_;
  WhileLoop loop_;
  std::vector<Symbol> slots_;
  /// The last step that reads each slot.
  std::vector<std::size_t> last_reads_;
  /// What write() has replaced, so that one side of a branch can be undone before the other.
  std::vector<std::pair<Slot, Symbol>> overwritten_;
};

Symbol input_symbol(const Source& source, Attempt& attempt, int input) {
  Builder& builder = attempt.builder();
  const Assumption& assumed = attempt.assumption(input);
  const sluice::Value declared = source.list.inputs[input];
  const bool has_type =
      assumed.kind == Assumption::Kind::tensor || assumed.kind == Assumption::Kind::variable;
  Value* const tensor =
      builder.function().body.parameters.emplace_back(builder.function().new_value(
          has_type
              ? Type{Form::boxed, assumed.type.dtype, assumed.type.shape}
              : Type{Form::opaque, declared.type().is_ref ? DType::resource : declared.dtype()}));
  if (assumed.kind == Assumption::Kind::sequence)
    return {.kind = Symbol::Kind::sequence, .input = input};
  if (assumed.kind == Assumption::Kind::alias)
    return {.kind = Symbol::Kind::sequence, .input = assumed.original};
  const Tensor* known = constant_value(declared);
  if (known == nullptr) known = attempt.assumed_value(input);
  if (known != nullptr) return Symbol::of(builder.constant(*known));
  if (assumed.kind != Assumption::Kind::variable) return unboxed(builder, tensor);
  return {.kind = Symbol::Kind::variable, .value = unboxed(builder, tensor).value, .input = input};
}

/// A variable that has been in the arena goes back into its own Tensor, which saves allocating one.
Value* put_back(Builder& builder, Value* last, Value* first) {
  if (last->type.form != Form::array || last->type.size() == 0 || first->type.form != Form::boxed ||
      last->type.bytes() > most_arena_bytes)
    return last;
  return builder.add({.opcode = Opcode::update,
                      .operands = {first, builder.offset(0), last},
                      .region = StridedRegion::whole(first->type.shape)},
                     first->type);
}

/// Gives the inputs that the function's results replace.
std::vector<int> translate_frame(const Source& source, Attempt& attempt) {
  Region& body = attempt.builder().region();
  body.parameters = {attempt.builder().function().new_value({Form::memory, DType::int64})};
  std::vector<Symbol> inputs;
  inputs.reserve(source.list.input_count);
  for (int input = 0; input < static_cast<int>(source.list.input_count); ++input) {
    inputs.push_back(input_symbol(source, attempt, input));
  }
  Nest nest{source, attempt};
  FrameTranslator translator(nest, source.frame, source.list, inputs);
  if (source.frame == Frame::root) {
    body.yields = translator.translate_root();
    return {};
  }
  const std::span<const Symbol> last = translator.translate_loop(true);
  std::vector<int> variables;
  for (const CallList::Variable& variable : source.list.variables) {
    if (last[variable.slot].kind == Symbol::Kind::value)
      variables.push_back(static_cast<int>(variable.slot));
  }
  std::ranges::sort(variables);
  body.yields = map_to_vector(variables, [&](int input) {
    return put_back(attempt.builder(), last[input].value, body.parameters[1 + input]);
  });
  return variables;
}

}  // namespace

std::optional<Translated> translate(const Source& source, Signature observed, Run& run) try {
  if (source.list.node_steps + source.list.variables.size() > most_steps) return std::nullopt;
  Hypotheses hypotheses{std::move(observed)};
  // A chain of variables can give up one in each attempt.
  constexpr int most_attempts = 16;
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    auto function = std::make_unique<Function>();
    Attempt attempt(hypotheses, *function, run);
    std::vector<int> variables = translate_frame(source, attempt);
    if (attempt.conclude()) continue;
    return Translated{std::move(function), attempt.relied_on(), std::move(variables),
                      attempt.gain() > 0};
  }
  return std::nullopt;
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace sluice::ir
