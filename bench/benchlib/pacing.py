"""A steady rate for senders of datagrams."""
import time
from typing import Iterator

LONGEST_BURST_SECONDS = 0.02


def turns(count: int, seconds_between: float) -> Iterator[int]:
    """Gives each number when it is due. After a stall it goes on at that rate, not in a burst."""
    began = time.monotonic()
    for turn in range(count):
        time.sleep(max(0, began + turn * seconds_between - time.monotonic()))
        began = max(began, time.monotonic() - turn * seconds_between - LONGEST_BURST_SECONDS)
        yield turn
