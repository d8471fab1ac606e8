vagus_library(cli_batch SOURCES batch.c lines.c pbs.c promise.c slurm.c slurm_options.c
    USES cli_input cli_request)
