/* Makes MPICH yield its core when it finds nothing to do, as Open MPI does with
 * mpi_yield_when_idle. Debian's build has no such setting, and with more ranks than cores each of
 * its messages would wait for a time slice to end. */
#include <dlfcn.h>
#include <sched.h>

typedef unsigned progress_call(void *worker);
progress_call ucp_worker_progress;

unsigned ucp_worker_progress(void *worker)
{
    static progress_call *real;

    if (!real)
        real = (progress_call *)dlsym(RTLD_NEXT, "ucp_worker_progress");

    unsigned events = real(worker);
    if (events == 0)
        sched_yield();
    return events;
}
