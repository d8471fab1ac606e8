vagus_library(gmetad_feed SOURCES drains.c feed.c follower.c USES gmetad_grid gmetad_input lib_base)
