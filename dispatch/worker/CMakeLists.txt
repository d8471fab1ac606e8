vagus_program(vagus-worker
    SOURCES attempts.c capture.c clients.c forwarder.c head.c identity.c invocation.c jobs.c lanes.c
            machine.c main.c memory.c orphans.c pipes.c preparation.c proc.c process.c reports.c
            spawn.c staging.c sweeper.c tree.c warden.c workspace.c
    USES dispatch_wire lib_ganglia lib_control)
