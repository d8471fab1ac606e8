vagus_library(dispatcher_v1 SOURCES client.c journal.c reader.c spec.c worker.c USES lib_control)
