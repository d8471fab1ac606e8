"""Debian's Snakemake, make, and the manual's examples."""
import re

import pytest

from harness.paths import SOURCE

PROFILE = SOURCE / "packaging/snakemake"
SNAKEFILE = """
rule all:
    input: expand("{fate}.done", fate=["fine", "fails", "hungry", "cancelled", "lost"])
rule meet:
    output: "{fate}.done"
    resources: mem_mb=200, runtime=5, slurm_extra="--no-requeue", vagus="--no-rerun"
    shell: "./fate {wildcards.fate}; touch {output}"
"""


@pytest.mark.parametrize("options, reports", [
    (["--profile", PROFILE],
     ["exit code 1 on", "out of memory on", "): cancelled", "node lost on"]),
    (["--slurm", "--jobs", 5, "--max-status-checks-per-second", 1],
     ["'FAILED'", "'OUT_OF_MEMORY'", "'CANCELLED'", "'NODE_FAIL'"])],
    ids=["profile", "slurm"])
def test_snakemake_reports_each_fate(meet_fates, user, options, reports):
    (user.folder / "Snakefile").write_text(SNAKEFILE)
    status, log = meet_fates("snakemake", "--keep-going", *options)
    assert status == 1 and [log.count(report) for report in reports] == [1] * 4, log
    assert [path.name for path in user.folder.glob("*.done")] == ["fine.done"]


def test_make_reports_each_fate(meet_fates, user):
    (user.folder / "Makefile").write_text("""all: fine fails hungry cancelled lost
fine fails hungry cancelled lost:
\t@vagus do --mem 50M ./fate $@
""")
    status, log = meet_fates("make", "--keep-going", "-j5")
    assert status == 2
    assert sorted(re.findall(r"\*\*\* \[Makefile:3: (\w+)\]", log)) == \
        ["cancelled", "fails", "hungry", "lost"]
    assert all(words in log for words in ["Error 3", "out of memory", "cancelled\n", "node lost"])


def test_the_examples_of_the_manual(start, user):
    examples = re.findall(r"```sh\n(.*?)```", (SOURCE / "docs/engines.md").read_text(), re.S)
    assert len(examples) == 3
    for example in examples:
        shell = start("bash", "-eo", "pipefail", "-c", example, profile=str(PROFILE))
        assert shell.wait(120) == 0, shell.log
    assert (user.folder / "2.txt").read_text() in ("a\n", "b\n", "c\n", "d\n")
    assert {(job["name"], job["memory"]) for job in user.json("jobs", "--all")} == \
        {("write", 0), ("cc", 0), ("wrap", 0)}
