vagus_layer(dispatch_policy FOLDER policy USES lib_base)
vagus_layer(dispatch_wire FOLDER wire USES lib_control)
vagus_add_subfolders()
