find_package(Eigen3 3.4 REQUIRED NO_MODULE)

sluice_add_folder(kernels USES sluice_core $<BUILD_INTERFACE:Eigen3::Eigen>)

# Under a name of its own, this Eigen cannot clash with one that a program compiles with other flags.
target_compile_definitions(sluice_kernels PRIVATE Eigen=SluiceEigen)
target_link_libraries(sluice_kernels PRIVATE $<BUILD_INTERFACE:sluice_simd_loops>)
