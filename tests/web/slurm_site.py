"""A real Slurm, and a gmetad that follows it."""
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

from harness.dashboard import api, fetch
from harness.processes import words
from harness.waiting import wait_for
from openapi import checked

ODD_NAME = "a|b\n~0123456789 <img src=x> Émile"
HOLD = "until [ -e release ]; do sleep 0.1; done"
BURN = ("/usr/bin/python3 -c 'import time; held = b\"x\" * 50_000_000\n"
        "while time.process_time() < 2: pass'")


class SlurmSite:
    """gmetad is outside Slurm's machines, and gets commands that run on the login node."""

    def __init__(self, slurm, monitor):
        self.slurm = slurm
        self.monitor = monitor
        self.programs = monitor.host.folder / "slurm bin"
        self.calls = self.programs / "calls"
        self.programs.mkdir()
        for name in "squeue", "sacct":
            command = slurm.login.command(f"SLURM_CONF={slurm.environment['SLURM_CONF']}", name)
            (self.programs / name).write_text(
                f"#!/bin/sh\necho {name} >>'{self.calls}'\n"
                f'exec {shlex.join(words(command))} "$@"\n')
            (self.programs / name).chmod(0o755)

    @property
    def directives(self):
        return "slurm_jobs on", "slurm_interval 1", f'slurm_bin "{self.programs}"'

    def start(self, *directives):
        self.monitor.start(*self.directives, *directives)
        return self

    def sbatch(self, name, script, *options):
        return int(self.slurm.ask("sbatch", "--parsable", "--output=/dev/null", "--job-name", name,
                                  *options, "--wrap", script))

    def release(self):
        """Ends the jobs that run HOLD."""
        (self.slurm.login.folder / "release").touch()


def job_when(job, condition, what):
    def check():
        response = fetch("/api/v1/job", source="slurm", job=job)
        return response.status == 200 and condition(response.json)

    wait_for(check, f"job {job} {what}", 90)
    return checked("job", source="slurm", job=job)


def job_in(job, state):
    return job_when(job, lambda found: found["state"] == state, f"to be {state}")


def problems():
    return " ".join(api("grid")["problems"])


def restore_sample(monitor):
    """Returns the directives of a gmetad that has a record of four jobs, and no Slurm to ask."""
    (monitor.folder / "samples").mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(monitor.folder / "samples/slurm.db")) as ledger:
        ledger.executescript((Path(__file__).parent / "fixtures/slurm-1.sql").read_text())
    return "slurm_jobs on", f'slurm_bin "{monitor.folder}"'
