"""Programs that use the Python package of the build folder."""
import subprocess

from harness.paths import BUILD, SANITIZED

PYTHON = "/usr/bin/python3"


def python_environment() -> dict[str, str]:
    """What to add to theirs. An interpreter frees little at its exit, so leaks go unchecked."""
    added = {"PYTHONPATH": str(BUILD / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    if SANITIZED:
        runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
        added.update(LD_PRELOAD=f"{runtime} libstdc++.so.6", LSAN_OPTIONS="detect_leaks=0")
    return added
