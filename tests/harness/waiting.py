"""Waiting on conditions."""
import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], Optional[T]], what: str, seconds: float = 30) -> T:
    """Returns the first true value of `condition`. An OSError from it means "not yet"."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while True:
        last: object
        try:
            last = value = condition()
            if value:
                return value
        except OSError as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s for {what}; last saw {last!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
