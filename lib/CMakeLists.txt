# One topic a folder, each a target named lib_TOPIC.
vagus_add_subfolders()
