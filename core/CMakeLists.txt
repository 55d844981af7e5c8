sluice_add_folder(core)
