vagus_program(vagus-worker
    SOURCES attempts.c capture.c clients.c forwarder.c head.c identity.c invocation.c jobs.c
            machine.c main.c memory.c process.c spawn.c staging.c tree.c warden.c workspace.c
    USES dispatch_wire lib_ganglia lib_control)
