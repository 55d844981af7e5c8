sluice_add_folder(executor
  USES sluice_core sluice_control_flow TBB::tbb $<BUILD_INTERFACE:sluice_asio>)

# Under a name of its own, this Asio cannot clash with another version that a program compiles.
set_source_files_properties(transport/in_process_rendezvous.cpp PROPERTIES
  COMPILE_DEFINITIONS asio=sluice_asio SKIP_UNITY_BUILD_INCLUSION ON)
