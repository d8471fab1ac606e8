# Tables of metrics name their first fields only.
add_compile_options(-Wno-missing-field-initializers)
vagus_add_subfolders()
