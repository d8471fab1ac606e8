"""What tasks use of GPUs, and GPUs that others have taken. The GPUs are stand-ins."""
import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from pytest import approx

from harness.cluster import Cluster
from harness.gpus import GIB, Amd, Nvidia, put
from harness.waiting import wait_for

WHICH = "do", "--use", "gpu=1", "printenv", "CUDA_VISIBLE_DEVICES"


def start(host, *options, env):
    cluster = Cluster(host)
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.worker = cluster.start_worker("n", None, *options, slots=3, env=env)
    return cluster


def ask(cluster, *words):
    return json.loads(cluster.vagus(*words, "--json").stdout)


def hold_a_gpu(cluster, name):
    """Returns the number of a process that has left the task's session and its parent."""
    note = cluster.host.folder / name
    cluster.vagus("submit", "--use", "gpu=1", "(setsid sleep 600 >&- 2>&- & echo $! >{}); "
                  "while [ -e {} ]; do sleep 0.1; done", ":::", name)
    return int(wait_for(lambda: note.exists() and note.read_text(), "the task to start"))


def wait_for_foreign(cluster, count):
    cluster.wait_for_node("n", lambda node: node["resources"]["gpu"].get("foreign", 0) == count,
                          f"{count} foreign GPUs")


def test_a_task_is_credited_with_its_part_of_a_gpu_and_the_history_keeps_that(local):
    gpus = Nvidia(local.folder / "nvml", 2)
    cluster = start(local, "--resource", "gpu=2", env=gpus.environment)
    pid = hold_a_gpu(cluster, "busy")
    hold_a_gpu(cluster, "idle")
    gpus.compute(0, (pid, 3 * GIB, 60), (os.getpid(), 5 * GIB, 20))

    def now():
        return sorted((task["job"], task["gpu"], task["gpu_memory"]) for task in ask(cluster, "ps"))

    wait_for(lambda: now() == [(1, 0.6, 3 * GIB), (2, 0, 0)], "the use to show")
    assert "60%" in cluster.vagus("ps").stdout
    gpus.compute(0, (pid, GIB, 60))
    wait_for(lambda: now()[0][2] == GIB, "the memory to fall")
    for name in "busy", "idle":
        (local.folder / name).unlink()
    cluster.vagus("wait", 1, 2)
    cluster.vagus("do", "true")

    [attempt] = ask(cluster, "jobs", "--tasks", 1)["attempts"]
    assert attempt["peak_gpu_memory"] == 3 * GIB
    assert 0.5 < attempt["gpu_seconds"] <= 0.6 * attempt["seconds"] + 0.01
    assert ask(cluster, "jobs", 2)["use"]["gpu_efficiency"] == 0
    assert ask(cluster, "jobs", 3)["use"]["gpu_seconds"] is None
    assert "3.0G used by the largest task" in cluster.vagus("jobs", 1).stdout

    wait_for(lambda: rows_in_history(cluster) == 3, "the jobs to move to the history")
    cluster.dispatcher.stop()
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    assert ask(cluster, "jobs", "--tasks", 1)["attempts"] == [attempt]
    for figures in ask(cluster, "usage")["total"], ask(cluster, "jobs", "--all")[-1]:
        assert figures["gpu_seconds"] == approx(attempt["gpu_seconds"], abs=0.01)
        assert figures["peak_gpu_memory"] == 3 * GIB


def rows_in_history(cluster):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(
            f"file:{cluster.folder}/history.db?mode=ro", uri=True)) as history:
        return history.execute("SELECT count(*) FROM usage").fetchone()[0]


def test_a_gpu_that_a_foreign_process_uses_is_not_handed_out(local):
    gpus = Nvidia(local.folder / "nvml", 4)
    gpus.set(0, status=4)  # not ours to open, so CUDA does not count it
    gpus.compute(1, (os.getpid(), GIB, 0))
    cluster = start(local, env={**gpus.environment, "CUDA_VISIBLE_DEVICES": "0,GPU-3f3a"})
    assert cluster.vagus(*WHICH).stdout == "GPU-3f3a\n"

    gpus.compute(3, (4000000, GIB, 90))  # of another container
    wait_for_foreign(cluster, 2)
    assert "foreign processes use 2 GPUs" in cluster.vagus("nodes").stdout
    cluster.dispatcher.stop()
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.wait_for_node("n", lambda node: node["state"] == "up", "the worker to be back")
    job = cluster.vagus("submit", "--use", "gpu=1", "printenv", ":::", WHICH[-1]).stdout.strip()
    assert "0 gpu free, as foreign processes use 2" in cluster.vagus("why", job).stdout

    gpus.compute(1)
    assert cluster.vagus("attach", job).stdout == "0\n"


def test_a_task_that_takes_a_gpu_without_asking_counts_as_foreign(local):
    gpus = Nvidia(local.folder / "nvml", 3)
    cluster = start(local, "--resource", "gpu=3", env=gpus.environment)
    pid = hold_a_gpu(cluster, "greedy")
    gpus.compute(0, (pid, GIB, 10))
    gpus.compute(1, (pid, GIB, 10))
    wait_for_foreign(cluster, 1)
    assert cluster.vagus(*WHICH, "CUDA_DEVICE_ORDER").stdout.split() == ["2", "PCI_BUS_ID"]


def test_a_node_can_share_its_gpus(local):
    gpus = Nvidia(local.folder / "nvml", 1)
    gpus.compute(0, (os.getpid(), GIB, 50))
    cluster = Cluster(local).up("--resource", "gpu=1", "--share-gpus", env=gpus.environment)
    assert cluster.vagus(*WHICH).stdout == "0\n"


def test_the_server_of_mps_is_nobodys_rival_and_a_mig_part_is_watched(local):
    shutil.copy("/bin/sleep", local.folder / "nvidia-cuda-mps-server")
    server = local.start("sh", "-c", "echo $$ >pid; exec ./nvidia-cuda-mps-server 600")
    note = local.folder / "pid"
    gpus = Nvidia(local.folder / "nvml", 2)
    gpus.compute(0, (os.getpid(), GIB, 0))
    gpus.set(0, use=None, mig="MIG-77c1")
    gpus.compute(1, (int(wait_for(lambda: note.exists() and note.read_text(), "it")), GIB, 0))
    cluster = start(local, env={**gpus.environment, "CUDA_VISIBLE_DEVICES": "MIG-77c1,1"})
    assert cluster.vagus(*WHICH).stdout == "1\n"
    server.stop()


def test_a_driver_that_hangs_holds_up_no_task_and_no_exit(local):
    gpus = Nvidia(local.folder / "nvml", 1)
    cluster = start(local, "--resource", "gpu=1", env=gpus.environment)
    gpus.set(0, hang="")
    cluster.worker.wait_for_log("driver does not answer")
    assert cluster.vagus(*WHICH).stdout == "0\n"
    assert cluster.worker.stop() == 0


def test_amds_gpus_are_found_measured_and_withheld(network):
    node = network.add("n")
    gpus = Amd(node.folder / "sys", 2)
    node.run("sh", "-ec", """
        mkdir dev
        mount -t tmpfs tmpfs dev
        for name in null urandom; do touch dev/$name; mount --bind /dev/$name dev/$name; done
        mkdir dev/shm dev/dri
        touch dev/dri/renderD128 dev/dri/renderD129
        mount --rbind dev /dev
        mount --bind sys/class /sys/class""")
    gpus.compute(0, os.getpid(), GIB, 99)
    put(gpus.kfd / f"proc/{os.getpid()}", {f"vram_{gpus.kfd_id(1)}": 4096})
    cluster = start(node, env=os.environ)
    assert cluster.nodes()["n"]["resources"]["gpu"] == {"total": 2, "used": 0, "foreign": 1}

    gpus.compute(1, hold_a_gpu(cluster, "task"), 2 * GIB, 45)
    wait_for(lambda: [(task["gpu"], task["gpu_memory"]) for task in ask(cluster, "ps")] ==
             [(0.45, 2 * GIB)], "the use to show")


def test_version_2_of_the_history_opens_whole(local):
    cluster = Cluster(local)
    cluster.folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("fixtures") / "history-2.db",
                cluster.folder / "history.db")
    cluster.start_dispatcher("--keep", "1000w", metrics=False)
    [attempt] = ask(cluster, "jobs", "--tasks", 1)["attempts"]
    total = ask(cluster, "usage")["total"]
    assert total["peak_gpu_memory"] == attempt["peak_gpu_memory"] == 3 * GIB
    assert total["gpu_seconds"] == approx(attempt["gpu_seconds"], abs=0.01) != 0


def test_gmond_reports_the_gpus_under_vagus_up(local):
    gpus = Nvidia(local.folder / "nvml", 1)
    cluster = Cluster(local).up("--monitor-user", "root", env=gpus.environment)
    assert cluster.vagus("do", "--require", 'gpu_temp{gpu="0"} < 32', "true").returncode == 0
