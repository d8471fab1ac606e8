vagus_library(dispatch_farm
    SOURCES crew.c deal.c embedded.c farm.c growth.c leader.c ledger.c messages.c overtime.c
            scout.c share.c worker.c
    USES dispatch_advice dispatch_policy lib_control runtime_calls m)
