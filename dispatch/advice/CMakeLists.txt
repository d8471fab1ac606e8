vagus_library(dispatch_advice SOURCES advice.c survey.c
    USES dispatch_policy lib_cgroup lib_client lib_error runtime_calls PkgConfig::jansson m)
