vagus_add_subfolders()
vagus_program(gmetad SOURCES main.c USES gmetad_daemon gmetad_graph lib_base web)
