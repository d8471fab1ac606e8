vagus_library(dispatch_farm
    SOURCES crew.c deal.c embedded.c farm.c growth.c leader.c ledger.c messages.c scout.c share.c worker.c
    USES dispatch_advice dispatch_policy lib_client lib_clock lib_error lib_pack runtime_calls m)
