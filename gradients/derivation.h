#pragma once

/// What the public functions of both modes share: checking a request, and setting up its sweep in
/// the scope that is being built.

#include <functional>
#include <memory>

#include "gradients/forward/forward_sweep.h"

namespace sluice {

/// A table of rules, and the state of the sweeps that use it.
struct RuleContext {
  RuleContext(GradientRules given, const GradientOptions& options, std::string prefix,
              const Library& library);
  RuleContext(const RuleContext&) = delete;
  RuleContext& operator=(const RuleContext&) = delete;

  const GradientRules table;
  const RuleChooser rules;
  Differentiation context;
};

/// One call of gradients(), tangents() or jacobians(), once the graph is ready for a sweep.
class Derivation {
 public:
  Derivation(RuleContext& own, TopTape& tape, SweepRequest request)
      : own_(own), tape_(tape), request_(std::move(request)) {}

  Differentiation& context() { return own_.context; }
  ForwardMode forward_mode();
  TopTape& tape() { return tape_; }
  /// Its values are those of the current scope, and its seeds are as they were given.
  SweepRequest& request() { return request_; }

  /// When all of the targets and sources are live.
  Guard common_guard();
  /// The gradient or tangent with which a value starts: its seed, broadcast to its shape, or else
  /// ones.
  Value start_from(Value value, Value seed);

 private:
  RuleContext& own_;
  std::unique_ptr<RuleContext> transposing_;
  TopTape& tape_;
  SweepRequest request_;
};

/// Calls `build`, and leaves the graph as it was if that throws. The request must have a source.
/// The options give it its stops, and say what to do about values that are not connected.
Gradients derive(SweepRequest request, const GradientOptions& options,
                 const std::function<Gradients(Derivation&)>& build);

/// Calls `build`, which may use the given values and those in the options, in the same way.
Value all_or_nothing(const Values& values, const GradientOptions& options,
                     const std::function<Value()>& build);

/// These throw Error, naming the value, if it cannot have a derivative or the seed does not suit
/// it.
void check_source(Value source);
void check_seed(Value value, Value seed);
/// A target must be a float unless it has a seed.
void check_target(Value target, Value seed);

}  // namespace sluice
