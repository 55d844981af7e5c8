find_package(Eigen3 3.4 REQUIRED NO_MODULE)

sluice_add_folder(kernels USES sluice_core $<BUILD_INTERFACE:Eigen3::Eigen>)

# Under a name of its own, this Eigen cannot clash with one that a program compiles with other flags.
target_compile_definitions(sluice_kernels PRIVATE Eigen=SluiceEigen)
target_compile_options(sluice_kernels PRIVATE
  # A formula must round alike for scalars and vectors, so multiplies and adds fuse only on request.
  -ffp-contract=off
  # These let plain loops be vectorised, and change no result.
  -fopenmp-simd -fno-math-errno -fno-trapping-math
  $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
