"""Slurm's jobs in the API, from a real Slurm without slurmdbd."""
import signal
import sqlite3
from contextlib import closing

from harness.dashboard import api, fetch
from harness.slurm import LARGE, SMALL, Slurm
from harness.waiting import wait_for
from openapi import checked
from slurm_site import HOLD, ODD_NAME, SlurmSite, job_in, job_when, problems, restore_sample


def test_who_ran_what_where(real_root, network, monitor):
    with closing(Slurm(network)) as slurm:
        site = SlurmSite(slurm, monitor).start()
        wide = site.sbatch(ODD_NAME, f"{HOLD}; exit 3", "--nodes=2", "--time=5")
        array = site.sbatch("sweep", f"{HOLD}; test $SLURM_ARRAY_TASK_ID != 3",
                            "--array=1-5:2,40%2", "--gres=gpu:2", "--mem=200M")
        held = site.sbatch("held", "true", "--hold", "--array=1-1000")

        job = job_when(array, lambda found: found["running"] == 2, "to run two tasks")
        assert (job["tasks"], job["waiting"], job["gpus"], job["memory"]) == (4, 2, 2, 200 << 20)
        job = job_in(wide, "running")
        assert (job["name"], job["user"], job["time_limit"]) == (ODD_NAME, "root", 300)
        assert job["attempts"][0]["nodes"] == [LARGE, SMALL] and job["folder"] is None
        job = job_in(held, "waiting")
        assert (job["waiting"], job["reason"]) == (1000, "it is held by its user")
        assert {(work["node"], work["job"], work["tasks"]) for work in checked("running")} == \
            {(SMALL, wide, 1), (LARGE, wide, 1), (LARGE, array, 2)}
        page = checked("jobs", page="true", limit=2)
        assert (page["running"], page["waiting"], page["next"]) == (2, 1, array)

        # They end while gmetad is away.
        monitor.gmetad.stop()
        site.release()
        slurm.ask("scancel", held)
        wait_for(lambda: not slurm.jobs(), "the jobs to end")
        site.start("http_show_commands on")

        job = job_in(array, "failed")
        assert [(attempt["task"], attempt["outcome"]) for attempt in
                checked("job_attempts", job=array)["attempts"]] == \
            [(3, "exit code 1"), (1, "exit code 0"), (5, "exit code 0"), (40, "exit code 0")]
        assert (job["succeeded"], job["failed"], job["folder"]) == (3, 1, str(slurm.login.folder))
        assert api("job_attempts", job=array, state="succeeded", offset=2)["total"] == 3
        assert job_in(wide, "failed")["reason"] == "exit code 3"
        assert job_in(held, "cancelled")["failed"] == 0
        assert [job["id"] for job in checked("jobs", state="ended", q="éMILE fail")] == [wide]
        assert [job["id"] for job in api("jobs", state="all", q="#1")] == [1]
        assert {stay["job"]: stay["attempts"] for stay in
                checked("stays", node=f"{LARGE}.hpc.example.edu")["stays"]}.items() >= \
            {wide: 1, array: 4}.items()
        [row] = checked("usage", name="sweep")["rows"]
        assert (row["user"], row["attempts"], row["failed"], row["cpu_seconds"]) == \
            ("root", 4, 1, None)
        assert fetch("/api/v1/job", job=999).status == 404
        assert fetch("/api/v1/usage", by="node").status == 400
        assert fetch("/api/v1/jobs", source="vagus").status == 404

        # Once at each start, to learn that there are no accounts.
        assert site.calls.read_text().split().count("sacct") <= 2 and not problems()
        assert (monitor.folder / "samples/slurm.db").stat().st_mode & 0o777 == 0o600


def test_missing_commands_and_a_later_format_are_problems(monitor):
    monitor.start("slurm_jobs on", f'slurm_bin "{monitor.folder}"')
    wait_for(lambda: f"cannot run {monitor.folder}/squeue" in problems(), "the problem")
    assert checked("jobs", page="true") == dict(jobs=[], next=None, waiting=0, running=0,
                                                as_of=None)
    assert monitor.gmetad.stop() == 0

    with closing(sqlite3.connect(monitor.folder / "samples/slurm.db")) as ledger:
        ledger.execute("PRAGMA user_version = 2")
    monitor.start("slurm_jobs on")
    wait_for(lambda: "a later release" in problems(), "the problem")
    assert "a later release" in fetch("/api/v1/jobs").json["error"]


def test_a_record_of_version_1_opens(monitor):
    monitor.start(*restore_sample(monitor))
    assert [(job["name"], job["state"], job["tasks"]) for job in checked("jobs", state="all")] == [
        ("held", "cancelled", 1000), ("sweep", "failed", 4), (ODD_NAME, "failed", 1),
        ("true", "done", 1)]
    assert checked("job", job=2)["attempts"][0]["nodes"] == [LARGE, SMALL]


def test_without_the_directive_there_is_no_slurm(monitor):
    monitor.start()
    assert not api("grid")["slurm"]
    assert "slurm_jobs on" in fetch("/api/v1/jobs", source="slurm").json["error"]
    assert fetch("/api/v1/jobs", source="pbs").status == 400


def test_a_reload_switches_it_on_and_off(monitor):
    config = monitor.start().folder / "gmetad.conf"
    plain = config.read_text()
    for followed in True, False:
        config.write_text(plain + followed * f'slurm_jobs on\nslurm_bin "{monitor.folder}"\n')
        monitor.gmetad.send(signal.SIGHUP)
        wait_for(lambda: api("grid")["slurm"] == followed, "the reload")
        assert fetch("/api/v1/jobs").status == (200 if followed else 404)
    assert not problems()
