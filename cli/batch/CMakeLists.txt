vagus_library(cli_batch SOURCES batch.c lines.c pbs.c slurm.c USES cli_input cli_request)
