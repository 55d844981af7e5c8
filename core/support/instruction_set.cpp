#include "core/support/instruction_set.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <string_view>

#include <sluice/registry.h>

#include "core/support/errors.h"

namespace sluice {
namespace {

constexpr std::array<std::string_view, 5> set_names = {"baseline", "sse4", "avx2", "avx512",
                                                       "neon"};

#ifdef __x86_64__
constexpr InstructionSet most_instruction_set = InstructionSet::avx512;

InstructionSet detected_set() {
  __builtin_cpu_init();  // A program's static initialisers may get here before the runtime's own.
  if (!__builtin_cpu_supports("sse4.2")) return InstructionSet::baseline;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return InstructionSet::sse4;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return has_avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
}
#else
constexpr InstructionSet most_instruction_set = least_instruction_set;

InstructionSet detected_set() { return least_instruction_set; }
#endif

InstructionSet allowed_set() {
  const char* const asked = std::getenv("SLUICE_INSTRUCTION_SET");  // NOLINT(concurrency-mt-unsafe)
  if (asked == nullptr || *asked == '\0') return most_instruction_set;
  const std::span built(&set_names[static_cast<int>(least_instruction_set)],
                        &set_names[static_cast<int>(most_instruction_set)] + 1);
  const auto found = std::ranges::find(built, asked);
  if (found == built.end()) {
    throw error("SLUICE_INSTRUCTION_SET is '{}', which this build does not have",
                escape_controls(asked))
        .with_fix("unset it, or use one of " + joined(built));
  }
  return static_cast<InstructionSet>(&*found - set_names.data());
}

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet set = std::min(detected_set(), allowed_set());
  return set;
}

std::string_view instruction_set_name() { return set_names[static_cast<int>(instruction_set())]; }

}  // namespace sluice
