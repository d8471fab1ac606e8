vagus_library(gmetad_slurm SOURCES answers.c details.c ledger.c poll.c runs.c slurm.c usage.c
    USES gmetad_config gmetad_problems lib_control lib_ganglia lib_sql)
