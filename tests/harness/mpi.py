"""What tests and benchmarks that run MPI have in common."""
import os
import re

MPIS = ["openmpi", "mpich"]


def without_noise(errors: str) -> str:
    """Open MPI warns when its agent has started before it could set the agent's process group."""
    return re.sub(r".* plm:[rs]sh: Warning: setpgid.*\n", "", errors)


def mpi_environment() -> dict[str, str]:
    """Keeps both MPIs from probing for fabrics, and the leak check off what they never free."""
    return {**os.environ,
            "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp",
            "UCX_TLS": "self,tcp",
            # It names its folder by host and process id, which other tests have too.
            "PRTE_MCA_prte_tmpdir_base": "/dev/shm",
            "HWLOC_COMPONENTS": "-opencl,-gl,-pci",
            "LSAN_OPTIONS": "detect_leaks=0"}
