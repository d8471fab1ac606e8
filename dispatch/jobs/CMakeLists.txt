vagus_library(dispatch_jobs SOURCES client.c events.c job.c listing.c options.c
    USES lib_control runtime_calls PkgConfig::jansson m)
