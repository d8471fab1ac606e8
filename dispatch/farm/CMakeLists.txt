vagus_library(dispatch_farm
    SOURCES crew.c deal.c embedded.c farm.c growth.c handback.c leader.c ledger.c messages.c
            overtime.c quick_clock.c scaling.c scout.c share.c worker.c
            pool/calls.c pool/children.c pool/gate.c pool/job.c pool/member.c pool/pool.c
            pool/stream.c
    USES dispatch_advice dispatch_jobs dispatch_policy lib_control runtime_calls m)
