vagus_add_subfolders()
