vagus_library(gmetad_store
    SOURCES backlog.c batch.c dating.c overlay.c recorder.c records.c store.c writer.c
    USES gmetad_archive gmetad_problems lib_base)
