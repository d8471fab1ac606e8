"""Libraries that change what the system tells a program."""
import os

from harness.paths import BUILD


def preloading(name, **variables):
    """The words to put before a command."""
    library = BUILD / "tests" / "lib" / f"{name}.so"
    assert library.exists(), f"build the target {name}"
    return ("env", f"LD_PRELOAD={library}", *(f"{key}={value}" for key, value in variables.items()),
            f"ASAN_OPTIONS={os.environ['ASAN_OPTIONS']}:verify_asan_link_order=0")
