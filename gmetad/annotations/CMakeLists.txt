vagus_library(gmetad_annotations SOURCES annotations.c listing.c USES gmetad_snapshot lib_ganglia)
