"""Following a real Slurm that has a slurmdbd, requeues, hangs, forgets, or starts over."""
import shutil
import signal
from contextlib import closing

from harness.dashboard import api, fetch
from harness.slurm import ACCOUNTING, SMALL, Slurm
from harness.waiting import wait_for
from openapi import checked
from slurm_site import BURN, HOLD, ODD_NAME, SlurmSite, job_in, job_when, problems

SECRET = "hunter2"


def states(job):
    return [attempt["state"] for attempt in job["attempts"]]


def test_slurmdbd_tells_the_past_and_what_was_used(real_root, network, monitor):
    with closing(Slurm(network, **ACCOUNTING, MinJobAge="2", MessageTimeout="3")) as slurm:
        site = SlurmSite(slurm, monitor)
        past = site.sbatch(ODD_NAME, f"TOKEN={SECRET} {BURN}", "--cpus-per-task=4", "--mem=1G")
        array = site.sbatch("never", "true", "--hold", "--array=1-9:2")
        slurm.ask("scancel", array)
        wait_for(lambda: not slurm.jobs("all"), "slurmctld to forget them", 120)

        site.start()
        job = job_in(past, "done")
        assert job["name"] == ODD_NAME and SECRET not in str([job, api("jobs", state="all")])
        assert 2 <= job["cpu_seconds"] < 4 and 50e6 < job["peak_memory"] < 100e6
        assert [line.split(",")[0] for line in job["advice"]] == \
            ["asked for 4 CPUs", "asked for 1.0G"]
        assert job_in(array, "cancelled")["waiting"] == 5
        [wasteful, *_] = checked("usage", wasteful=5)["wasteful"]
        assert wasteful["job"] == past and wasteful["efficiency"] < 0.5

        slurm.accountant.stop()
        wait_for(lambda: "sacct: " in problems(), "the problem", 90)
        late = site.sbatch("late", BURN)
        assert job_in(late, "done")["cpu_seconds"] is None
        slurm.start_accountant()
        job_when(late, lambda found: found["cpu_seconds"], "to have its use")
        wait_for(lambda: not problems(), "the problem to end")

        again = site.sbatch("again", HOLD)
        job_in(again, "running")
        slurm.ask("scontrol", "requeue", again)
        job_in(again, "waiting")
        site.release()
        slurm.ask("scontrol", "update", f"job={again}", "starttime=now")
        job = job_when(again, lambda found: found["ended"] and all(
            attempt["cpu_seconds"] for attempt in found["attempts"]), "to be accounted")
        assert (job["tasks"], job["requeued"], states(job)) == (1, 1, ["requeued", "succeeded"])

        monitor.gmetad.stop()
        site.start("http_show_commands on")
        assert SECRET in api("job", job=past)["command"]


def test_a_slurm_that_requeues_hangs_forgets_and_starts_over(real_root, network, monitor):
    with closing(Slurm(network, MinJobAge="2", MessageTimeout="2")) as slurm:
        site = SlurmSite(slurm, monitor).start()
        job = site.sbatch("first life", HOLD, f"--nodelist={SMALL}")
        job_in(job, "running")
        slurm.ask("scontrol", "requeue", job)
        assert states(job_in(job, "waiting")) == ["requeued"]
        slurm.ask("scontrol", "update", f"job={job}", "starttime=now")
        assert states(job_in(job, "running")) == ["requeued", "running"]

        slurm.controller.send(signal.SIGSTOP)
        wait_for(lambda: "Slurm's jobs are out of date: squeue: " in problems(), "the problem", 90)
        stale = api("job", job=job)
        assert stale["attempts"][1]["start"] + stale["attempts"][1]["seconds"] == stale["as_of"]
        assert monitor.gmetad.stop() == 0
        site.start()
        assert api("job", job=job) == stale
        assert monitor.gmetad.stop(seconds=10) == 0, "while squeue hangs"

        slurm.controller.send(signal.SIGCONT)
        site.release()
        wait_for(lambda: not slurm.jobs("all"), "slurmctld to forget it", 120)
        site.start()
        lost = job_in(job, "unknown")
        assert lost["ended"] == stale["as_of"] and lost["failed"] == lost["succeeded"] == 0

        slurm.controller.stop()
        wait_for(problems, "the problem", 90)
        shutil.rmtree(slurm.folder / "state")
        slurm.start_controller()
        assert [site.sbatch("second life", "true") for _ in range(job)][-1] == job
        reborn = job_in(job, "done")
        assert (reborn["name"], states(reborn)) == ("second life", ["succeeded"])
        assert not problems()

        monitor.gmetad.stop()
        site.start("slurm_keep 1")
        wait_for(lambda: fetch("/api/v1/job", job=job).status == 404, "gmetad to forget it")
