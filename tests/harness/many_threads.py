"""Processes of many sleeping threads, from tests/gmond/many_threads.c."""
import subprocess
from typing import Any

from harness.hosts import Host
from harness.paths import BUILD
from harness.waiting import wait_for


class ManyThreads:
    def __init__(self, host: Host, processes: int, threads: int, **options: Any) -> None:
        self.daemon = host.start(BUILD / "tests/bin/many_threads", processes, threads,
                                 stdin=subprocess.PIPE, **options)
        wait_for(lambda: self.daemon.log.count("ready") == processes, "the threads to start", 60)

    def set_busy(self, threads: int) -> None:
        assert self.daemon.process.stdin
        self.daemon.process.stdin.write(b"%d\n" % threads)
        self.daemon.process.stdin.flush()
