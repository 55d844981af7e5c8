sluice_add_folder(core)
target_link_libraries(sluice_core PRIVATE $<BUILD_INTERFACE:sluice_simd_loops>)
