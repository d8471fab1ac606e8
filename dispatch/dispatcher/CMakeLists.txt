add_subdirectory(v1)

vagus_library(dispatch_dispatcher
    SOURCES admit.c attempt.c briefing.c claim.c commit.c details.c dispatcher.c events.c faults.c
            fit.c gang.c groups.c held.c job.c lifecycle.c listing.c metrics.c needs.c node.c query.c reports.c
            resources.c restore.c retention.c schedule.c session.c settle.c spool.c stint.c store.c
            submit.c tasks.c watch.c why.c workers.c
    USES dispatcher_v1 dispatch_policy dispatch_wire lib_ganglia lib_control)
vagus_program(vagus-dispatcher SOURCES main.c USES dispatch_dispatcher)
