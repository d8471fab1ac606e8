"""Shell code whose cost is known."""
import shlex

MEBIBYTE = 1 << 20


def python(code: str) -> str:
    return f"/usr/bin/python3 -Sc {shlex.quote(code)}"


def burns(seconds: float) -> str:
    """Uses that much CPU time, however busy the machine is."""
    return python(f"import time\nwhile time.process_time() < {seconds}: pass")


def holds(mebibytes: int, gate: str = ".") -> str:
    """Has that much memory until the file `gate` exists."""
    return python(f"import os, time\nheld = b'x' * ({mebibytes} << 20)\n"
                  f"while not os.path.exists('{gate}'): time.sleep(0.05)")
