vagus_library(cli_slurm
    SOURCES columns.c labelled.c rows.c sacct.c sbatch.c scancel.c selection.c sinfo.c slurm.c
            squeue.c srun.c texts.c
    USES cli_batch cli_gang cli_listing cli_submit m)

set(links ${PROJECT_BINARY_DIR}/libexec/vagus/slurm)
file(MAKE_DIRECTORY ${links})
foreach(name IN ITEMS sacct sbatch scancel sinfo squeue srun)
    file(CREATE_LINK ../../../bin/vagus ${links}/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${links} DESTINATION libexec/vagus COMPONENT node)
