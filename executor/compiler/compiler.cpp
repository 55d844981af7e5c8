#include "executor/compiler/compiler.h"

#include "executor/compiler/lowering/lowering.h"
#include "executor/compiler/lowering/packing.h"
#include "executor/compiler/passes/passes.h"
#include "executor/compiler/printer.h"

namespace sluice::ir {
namespace {

/// Runs passes on a function. A debug build verifies it after each.
class Pipeline {
 public:
  Pipeline(Function& function, const CompilerOptions& options)
      : function_(function), options_(options) {
    check();
  }

  void run(const std::function<void(Function&)>& pass) const {
    pass(function_);
    check();
  }
  void run(Optimization name, const std::function<void(Function&)>& pass) const {
    if (options_.optimizations.has(name)) run(pass);
  }

 private:
  void check() const {
#ifndef NDEBUG
    verify(function_);
#endif
  }

  Function& function_;
  const CompilerOptions& options_;
};

void optimise(Function& function, const CompilerOptions& options) {
  const Pipeline pipeline(function, options);
  const Optimizations chosen = options.optimizations;
  pipeline.run(drop_dead_code);
  pipeline.run(Optimization::ranges, propagate_ranges);
  pipeline.run(Optimization::if_conversion, convert_branches);
  if (chosen.has(Optimization::hoisting))
    pipeline.run(Optimization::packing, pack_invariant_operands);
  pipeline.run(Optimization::sharing, share_expressions);
  pipeline.run(Optimization::accumulation, accumulate_in_place);
  pipeline.run(drop_dead_code);
  pipeline.run(Optimization::hoisting, hoist_scalars);
  pipeline.run(Optimization::hoisting, hoist_arrays);
  pipeline.run([&](Function& fused) { form_nests(fused, chosen.has(Optimization::fusion)); });
  pipeline.run(Optimization::layout, choose_layouts);
  if (chosen.has(Optimization::fusion)) pipeline.run(Optimization::merging, merge_nests);
  pipeline.run(Optimization::sharing, share_expressions);
  pipeline.run(Optimization::packing, [&](Function& packed) {
    pack_strided_reads(packed, options.target.vectors, chosen.has(Optimization::hoisting));
  });
  pipeline.run(assign_ownership);
}

/// Lowering repeats the arithmetic of addresses freely, and leaves it to these.
void tidy(Function& function, const CompilerOptions& options) {
  const Pipeline pipeline(function, options);
  pipeline.run(Optimization::hoisting, hoist_scalars);
  pipeline.run(Optimization::forwarding, forward_stores);
  pipeline.run(Optimization::sharing, share_expressions);
  pipeline.run(drop_dead_code);
  pipeline.run(delay_steps);
}

}  // namespace

std::optional<CompiledFrame> compile(const Source& source, Signature observed,
                                     const CompilerOptions& options, Run& run) {
  std::optional<Translated> translated = translate(source, std::move(observed), run);
  if (!translated) return std::nullopt;
  if (!translated->is_worthwhile && options.optimizations.has(Optimization::tiering))
    return std::nullopt;
  optimise(*translated->function, options);
  LoweredFrame lowered = lower(*translated->function, options.target);
  for (const std::unique_ptr<Function>& function : lowered.functions) tidy(*function, options);
  return CompiledFrame{*std::move(translated), std::move(lowered)};
}

}  // namespace sluice::ir
