#!/usr/bin/env python3
"""Submits one of Snakemake's job scripts, and prints the job's number."""
import json
import os
import shlex
import sys
from typing import Any

MARK = "# properties = "


def options_for(job: dict[str, Any]) -> list[str]:
    resources = job.get("resources", {})
    options = [f"--name={job.get('rule') or job.get('groupid')}", f"--cpus={job['threads']}"]
    for name, option in [("mem_mb", "--mem={}M"), ("runtime", "--timeout={}m"),
                         ("gpus", "--use=gpu={}")]:
        if resources.get(name):
            options.append(option.format(resources[name]))
    return options + shlex.split(resources.get("vagus", ""))


if __name__ == "__main__":
    script = sys.argv[-1]
    with open(script, encoding="utf-8") as lines:
        properties = next(json.loads(line[len(MARK):]) for line in lines if line.startswith(MARK))
    os.execvp("vagus", ["vagus", "submit", *options_for(properties), script])
