sluice_add_folder(executor
  USES sluice_core sluice_control_flow TBB::tbb $<BUILD_INTERFACE:sluice_asio>)

# In a namespace of its own, this Boost.Asio cannot clash with a program's other version of Boost.
set_source_files_properties(transport/in_process_rendezvous.cpp PROPERTIES
  COMPILE_DEFINITIONS "boost=sluice_boost;BOOST_NO_USER_CONFIG" SKIP_UNITY_BUILD_INCLUSION ON)

# Its inner loop inlines all that it can see, which should be only what headers define.
set_source_files_properties(dataflow/sharing_scheduler.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
