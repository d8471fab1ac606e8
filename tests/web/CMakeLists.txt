vagus_unit_test(resample USES web)

foreach(name colours format)
    add_test(NAME web/${name} COMMAND node --test ${name}.test.js
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

vagus_program_test(api)
vagus_program_test(cluster_pages)
vagus_program_test(exports)
vagus_program_test(http)
vagus_program_test(job_pages)
vagus_program_test(jobs)
vagus_program_test(limits SLOW)
vagus_program_test(live_pages)
vagus_program_test(manual)
vagus_program_test(pages)
vagus_program_test(slurm_faults SLOW)
vagus_program_test(slurm_jobs)
