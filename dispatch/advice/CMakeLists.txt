vagus_library(dispatch_advice SOURCES advice.c survey.c
    USES dispatch_policy lib_control runtime_calls PkgConfig::jansson m)
