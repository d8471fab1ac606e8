vagus_program(vagus-worker
    SOURCES attempts.c capture.c clients.c closing.c curve.c dialer.c ending.c figures.c flags.c
            forwarder.c gpu_watch.c gpus.c groups.c head.c headroom.c
            identity.c invocation.c jobs.c lanes.c machine.c main.c meter.c orphans.c
            pipes.c preparation.c proc.c process.c reaper.c reports.c sampler.c shortage.c spawn.c
            staging.c sweeper.c tree.c usage.c waits.c warden.c workspace.c wrapping.c
    USES dispatch_wire lib_ganglia lib_gpu lib_control)
