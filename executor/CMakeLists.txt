sluice_add_folder(executor USES sluice_core sluice_control_flow TBB::tbb)
