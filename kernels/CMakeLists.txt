find_package(Eigen3 3.4 REQUIRED NO_MODULE)

sluice_add_folder(kernels USES sluice_core Eigen3::Eigen)
