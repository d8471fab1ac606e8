# libvagus: the runtime, farms, advice and jobs, with all that they use of lib/ hidden inside.
vagus_shared_library(vagus EXPORTS vagus.map SOURCES version.c
    USES $<LINK_LIBRARY:WHOLE_ARCHIVE,dispatch_farm,dispatch_advice,dispatch_jobs,runtime_calls>)

# Nothing inside calls the public functions, so their archives are taken whole.
set_target_properties(vagus PROPERTIES
    LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,dispatch_farm,dispatch_advice,dispatch_jobs,runtime_calls")
