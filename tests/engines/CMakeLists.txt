# These spend their time in the engines. The commands that they call have tests of their own.
if(NOT VAGUS_SANITIZE)
    vagus_program_test(engines)
    vagus_program_test(snakemake)
endif()
