find_package(Boost 1.74 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
# Only Highway's headers are used, so a program that links Sluice does not need its library.
find_path(SLUICE_HIGHWAY_DIR hwy/highway.h REQUIRED)

find_package(Protobuf REQUIRED)
# These define what the ops on text give. Debian ships no CMake package for any of them.
foreach(name IN ITEMS farmhash re2 utf8proc)
  find_library(SLUICE_${name}_LIBRARY ${name} REQUIRED)
  list(APPEND text_libraries ${SLUICE_${name}_LIBRARY})
endforeach()

sluice_add_folder(kernels
  USES sluice_core protobuf::libprotobuf ${text_libraries} $<BUILD_INTERFACE:Eigen3::Eigen>
  $<BUILD_INTERFACE:Boost::headers>)

# Under a name of its own, this Eigen cannot clash with one that a program compiles with other flags.
target_compile_definitions(sluice_kernels PRIVATE Eigen=SluiceEigen)
target_link_libraries(sluice_kernels PRIVATE $<BUILD_INTERFACE:sluice_simd_loops>)
# GCC does not flatten the clones that this pass makes, and a loop with a call is not vectorised.
target_compile_options(sluice_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-ipa-sra>)

target_include_directories(sluice_kernels SYSTEM PRIVATE ${SLUICE_HIGHWAY_DIR})
# These leave just the targets of InstructionSet, and ask no more of a processor than that does.
# The last stops Highway from compiling for ARM's optional cryptography.
target_compile_definitions(sluice_kernels PRIVATE
  "HWY_DISABLED_TARGETS=~(HWY_SCALAR|HWY_EMU128|HWY_SSE4|HWY_AVX2|HWY_AVX3|HWY_NEON)"
  HWY_DISABLE_PCLMUL_AES HWY_DISABLE_F16C HWY_IS_DEBUG_BUILD=0 TOOLCHAIN_MISS_SYS_AUXV_H)
# Highway includes each of these files again for each target, so it must be compiled by itself.
set_source_files_properties(
  simd/depthwise.cpp simd/gemm_tiles.cpp simd/transpose.cpp simd/winograd_transforms.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Eigen's factorisations are slow to compile, so they get a core of their own.
set_source_files_properties(linalg/decompositions.cpp linalg/solvers.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
