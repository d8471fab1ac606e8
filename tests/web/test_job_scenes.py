"""Jobs that are large, fail, wait or are stopped, in a browser. The cluster is uneven, has long
names, and is restarted before anyone looks."""
from contextlib import closing

import scene
from chromium import assert_passes, start_browser
from harness.dashboard import api
from harness.gpus import GIB, Nvidia
from harness.paths import BUILD
from harness.slurm import ACCOUNTING, LARGE, SMALL, Slurm
from harness.waiting import wait_for
from slurm_site import BURN, HOLD, ODD_NAME, SlurmSite, job_in, job_when, restore_sample
from work import await_end, report_load, run_mpi_until_rank_2_exits

BIG, LITTLE, LOADED = "compute-node-27.hpc.example.edu", "compute-node-3.hpc.example.edu", "login-1"
LONG_NAME = "alignment-of-the-second-cohort-against-the-new-reference-genome"


def newest():
    return api("jobs", state="all", limit=1)[0]["id"]


def run_jobs_that_end(monitor, gpus):
    folder, jobs = monitor.host.folder, {}
    jobs["SOME"] = monitor.submit(
        LONG_NAME, "--retries", 1, "--mem", "1G", "--array", "1-200",
        "[ $(({} % 4)) != 0 ] || { seq 30000 >&2; echo sample {} is corrupt >&2; exit 1; }")
    await_end(jobs["SOME"])
    jobs["MANY"] = monitor.submit("many", "--array", "1-20000", "test {} != 12345")
    await_end(jobs["MANY"])
    monitor.vagus("launch", "-n", 4, BUILD / "examples/primes")
    jobs["FARM"] = newest()
    run_mpi_until_rank_2_exits(monitor)
    jobs["MPI"] = newest()

    jobs["CANCELLED"] = monitor.submit("stopped", "--array", "1-9", "test {} = 1 || sleep 600")
    wait_for(lambda: api("job", job=jobs["CANCELLED"])["succeeded"] and len(api("tasks")) == 4,
             "four tasks to run")
    monitor.vagus("cancel", jobs["CANCELLED"])
    await_end(jobs["CANCELLED"])

    monitor.start_worker(LOADED, slots=2)
    report_load(monitor, LOADED, 12)
    monitor.wait_for_node(LOADED, lambda node: node["foreign"] == 12, "to be loaded")
    jobs["FEW"] = monitor.submit("few", "--array", "1-2", f"{HOLD} # {{}}")
    jobs["GPU"] = monitor.submit("training", "--use", "gpu=1", f"echo $$ >pid; {HOLD}")
    pid = wait_for(lambda: (folder / "pid").exists() and (folder / "pid").read_text(), "its pid")
    gpus.compute(0, (int(pid), 3 * GIB, 60))
    wait_for(lambda: api("job", job=jobs["FEW"])["passed_over"]
             and api("job", job=jobs["GPU"])["gpu_seconds"], "the measures")
    (folder / "release").touch()
    await_end(jobs["GPU"])
    await_end(jobs["FEW"])
    return jobs


def start_job_that_waits_again(monitor):
    job = monitor.submit("second", "--array", "1-2", "--use", "gpu=1", "-j", 1,
                         "until [ -e go ]; do sleep 0.05; done # {}")
    wait_for(lambda: api("running"), "its first task", 60)
    monitor.submit("first", "--priority", 9, "--use", "gpu=1", "sleep 600")
    (monitor.host.folder / "go").touch()
    wait_for(lambda: "gpu" in api("job", job=job)["reason"], "it to wait")
    return job


def set_scene(monitor):
    gpus = Nvidia(monitor.host.folder / "nvml", 1)
    monitor.start_with_dispatcher("http_show_commands on")
    monitor.start_worker(BIG, None, "--resource", "gpu=1", slots=3, env=gpus.environment)
    monitor.start_worker(LITTLE, slots=1)
    jobs = run_jobs_that_end(monitor, gpus)
    monitor.dispatcher.stop()
    monitor.gmetad.stop()
    monitor.start_with_dispatcher("http_show_commands on", *restore_sample(monitor))
    for node in BIG, LITTLE:
        monitor.report(node, scene.usual(1))
    on_big = sum(node["tasks"] for node in api("job", job=jobs["MANY"])["nodes"]
                 if node["name"] == BIG)
    return jobs | dict(WAITS=start_job_that_waits_again(monitor), BIG=BIG, LOADED=LOADED,
                       LONG_NAME=LONG_NAME, MANY_ON_BIG=on_big)


def test_our_jobs(monitor):
    assert_passes(start_browser(monitor, "job-facts", **set_scene(monitor)))


def test_a_hot_host(monitor):
    monitor.start_with_dispatcher(scene.ALERT).start_worker("n1", slots=6)
    job = monitor.submit("cool", "--array", "1-2", "-j", 1, "--require", "cpu_temp<85",
                         f"{HOLD} # {{}}")
    wait_for(lambda: monitor.report("n1", scene.usual(0)) or api("running"), "its first task")
    monitor.report("n1", scene.usual(0, heat=95))
    for number in range(5):
        monitor.submit(f"other{number}", "--require", "cpu_temp>90", "sleep 600")
    wait_for(lambda: len(api("running")) == 6, "the others")
    (monitor.host.folder / "release").touch()
    assert_passes(start_browser(monitor, "hot", WAITS=job))


def set_slurm_scene(slurm, monitor):
    site = SlurmSite(slurm, monitor).start()
    jobs = dict(ARRAY=site.sbatch("sweep", f"{BURN}; test $SLURM_ARRAY_TASK_ID != 3",
                                  "--array=1-3", "--cpus-per-task=2", "--mem=500M", "--time=10"))
    job_when(jobs["ARRAY"], lambda job: (job["spread"]["memory"] or {}).get("count") == 3,
             "to be accounted")
    jobs["WIDE"] = site.sbatch(ODD_NAME, HOLD, "--nodes=2")
    jobs["HELD"] = site.sbatch("held", "true", "--hold")
    job_in(jobs["WIDE"], "running")
    job_in(jobs["HELD"], "waiting")
    monitor.gmetad.stop()
    site.start()
    for node in SMALL, LARGE:
        monitor.report(f"{node}.hpc.example.edu", scene.usual(2))
    return jobs | dict(SMALL=SMALL, LARGE=LARGE, CONTROLLER=slurm.controller.pid)


def test_slurms_jobs(real_root, network, monitor):
    with closing(Slurm(network, **ACCOUNTING, MessageTimeout="3")) as slurm:
        assert_passes(start_browser(monitor, "slurm", **set_slurm_scene(slurm, monitor)))
