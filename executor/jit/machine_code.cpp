#include "executor/jit/machine_code.h"

#include <cstdio>

#include "core/support/errors.h"
#include "core/support/instruction_set.h"
#include "executor/jit/generator.h"

/// See cmake/asmjit.cmake.
extern "C" [[gnu::visibility("hidden")]] std::FILE* const sluice_stderr = stderr;

namespace sluice::ir {
namespace {

namespace memory = asmjit::VirtMem;

/// The instructions of all of a frame's functions, not yet at any address.
class Assembly : asmjit::ErrorHandler {
 public:
  Assembly(const LoweredFrame& frame, const VectorUnit& unit, asmjit::Logger* logger = nullptr) {
    code.init(asmjit::Environment::host());
    code.setErrorHandler(this);
    code.setLogger(logger);
    x86::Compiler compiler(&code);
    compiler.addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateAssembler);
    Trampolines trampolines;
    for (const std::unique_ptr<Function>& function : frame.functions) {
      entries.push_back(Generator(compiler, *function, trampolines).generate(unit));
    }
    trampolines.emit(compiler);
    compiler.finalize();
    code.flatten();
    code.resolveUnresolvedLinks();
#ifndef NDEBUG
    if (!is_sound()) throw error("the compiler has a fault: {}", first_error_);
#endif
  }

  bool is_sound() const { return first_error_.empty(); }

  asmjit::CodeHolder code;
  std::vector<asmjit::Label> entries;

 private:
  void handleError(asmjit::Error /*error*/, const char* message,
                   asmjit::BaseEmitter* /*origin*/) override {
    if (first_error_.empty()) first_error_ = message;
  }

  std::string first_error_;
};

class MachineCode final : public Code {
 public:
  MachineCode(const LoweredFrame& frame, const VectorUnit& unit) : frame_(frame), unit_(unit) {}
  MachineCode(const MachineCode&) = delete;
  MachineCode& operator=(const MachineCode&) = delete;
  ~MachineCode() override {
    if (pages_ != nullptr) memory::release(pages_, size_);
  }

  /// Gives false if asmjit or the system refuses.
  bool load() {
    Assembly assembly(frame_, unit_);
    if (!assembly.is_sound()) return false;
    size_ = assembly.code.codeSize();
    if (memory::alloc(&pages_, size_, memory::MemoryFlags::kAccessRW) != asmjit::kErrorOk)
      return false;
    assembly.code.relocateToBase(to_address(pages_));
    assembly.code.copyFlattenedData(pages_, size_);
    for (const asmjit::Label& entry : assembly.entries) {
      entries_.push_back(asmjit::ptr_as_func<EntryPoint>(static_cast<std::byte*>(pages_) +
                                                         assembly.code.labelOffsetFromBase(entry)));
    }
    return memory::protect(pages_, size_, memory::MemoryFlags::kAccessRX) == asmjit::kErrorOk;
  }

  bool run(int function, std::uint64_t* words) const override { return entries_[function](words); }

  std::string listing() const override {
    asmjit::StringLogger logger;
    const Assembly assembly(frame_, unit_, &logger);
    return logger.data();
  }

 private:
  using EntryPoint = bool (*)(std::uint64_t* words);

  const LoweredFrame& frame_;
  const VectorUnit unit_;
  void* pages_ = nullptr;
  std::size_t size_ = 0;
  std::vector<EntryPoint> entries_;
};

}  // namespace

std::optional<VectorUnit> machine_vectors(bool may_be_wide) {
  if (instruction_set() < InstructionSet::avx2) return std::nullopt;
  const bool is_wide = may_be_wide && instruction_set() == InstructionSet::avx512;
  return is_wide ? VectorUnit{16, 64, 32, Generator::has_vector_instruction}
                 : VectorUnit{8, 32, 16, Generator::has_vector_instruction};
}

std::unique_ptr<Code> machine_code(const LoweredFrame& frame, const VectorUnit& unit) {
  auto code = std::make_unique<MachineCode>(frame, unit);
  return code->load() ? std::move(code) : nullptr;
}

}  // namespace sluice::ir
