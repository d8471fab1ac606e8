#!/usr/bin/env python3
"""Tells Snakemake whether a job runs, and its user why one has failed."""
import json
import subprocess
import sys


def status_of(number: str) -> str:
    answer = subprocess.run(["vagus", "jobs", "--json", "--tasks", number], capture_output=True)
    if answer.returncode != 0:
        sys.stderr.buffer.write(answer.stderr)
        # Any other failure may be a restart of the dispatcher, which the job outlasts.
        return "failed" if b"there is no job" in answer.stderr else "running"
    job = json.loads(answer.stdout)
    if job["state"] in ("waiting", "running"):
        return "running"
    if job["state"] == "done":
        return "success"
    why = job["reason"] or job["state"]
    if job["state"] == "failed" and job["attempts"]:
        last = job["attempts"][-1]
        why = "; ".join(filter(None, [f"{last['outcome']} on {last['node']}", last["detail"]]))
    print(f"vagus: job {number} ({job['name']}): {why}; see `vagus logs {number}`", file=sys.stderr)
    return "failed"


if __name__ == "__main__":
    print(status_of(sys.argv[1]))
