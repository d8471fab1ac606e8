"""Pools of nodes from a real Slurm, for somebody who is not root."""
import shutil

from harness.cluster import Cluster
from harness.slurm import LARGE
from harness.user import held
from harness.waiting import wait_for
from login import Login, our_processes
from pooling import pool_jobs, pools, wait_for_why, wait_until_all_is_given_back

MEGABYTE = 1 << 20


def test_it_asks_while_work_waits_and_gives_back_what_is_idle(owner, slurm):
    owner("pool", "add", "slurm", "--max", 2, "--idle", 1, "--label", "kind=shared", "--",
          "--cpus-per-task=2", "--mem=500", "--time=10")
    assert not pool_jobs(slurm)
    job = owner.submit(f"echo $(id -un) >{{}}.user; {held()}", ":::", *"abcdef")
    owner.running(4)
    nodes = owner.cluster.nodes()
    assert {name: (node["slots"], node["memory"]) for name, node in nodes.items()} == \
        {"slurm-1-0": (2, 500 * MEGABYTE), "slurm-2-0": (2, 500 * MEGABYTE)}
    assert all({"kind=shared", "pool=slurm"} <= set(node["labels"]) and
               500 < node["seconds_left"] < 600 for node in nodes.values())
    wait_for_why(owner, job, "Pool slurm has 2 of at most 2 allocations, and awaits 0")
    owner.open()
    owner("wait", job)
    assert {owner.read_line(f"{name}.user") for name in "abcdef"} == {"first"}
    wait_until_all_is_given_back(owner, slurm)
    assert len(pool_jobs(slurm, "completed")) == len(pool_jobs(slurm)) == 2

    assert owner.lines("run", "echo $VAGUS_NODE; :", ":::", "again") == ["slurm-1-0"]


def test_a_job_waits_for_the_pool_that_could_hold_it(owner, slurm):
    blocker = int(slurm.ask("sbatch", "--parsable", "--exclusive", "--nodelist", LARGE,
                            "--wrap", "sleep 300"))
    owner("pool", "add", "slurm", "--name", "plain", "--", "-c1", "-t10")
    owner("pool", "add", "slurm", "--name", "gpus", "--", "-c3", "--gres=gpu:2", "-t10")
    for needs, cause in [("--cpus=4", "pool gpus, it has 3 slots"), ("--use=gpu=3", "gpu"),
                         ("--timeout=1h", "it lasts for")]:
        assert cause in owner("run", needs, "true", ":::", "x", status=2).stderr

    job = owner.submit("--cpus", 3, "--use", "gpu=2", "echo $VAGUS_NODE $CUDA_VISIBLE_DEVICES")
    wait_for_why(owner, job, "is PENDING (Resources)")
    assert "Pool plain brings no node for it" in owner("why", job).stdout
    slurm.ask("scancel", blocker)
    owner("wait", job)
    assert owner.lines("logs", job) == ["gpus-1-0 0,1"]
    assert len(pool_jobs(slurm)) == 1


def test_ranks_wait_for_an_allocation_of_two_uneven_machines(owner, slurm):
    owner("pool", "add", "slurm", "--max", 1, "--", "--nodes=2", "--exclusive")
    job = owner.submit("--ranks", 6, "vagus nodes")
    owner("wait", job)
    assert sorted(node["slots"] for node in owner.json("nodes")) == [2, 4]


def test_a_job_that_the_first_node_shows_to_be_too_large_asks_for_no_more(owner, slurm):
    owner("pool", "add", "slurm", "--idle", 1)
    job = owner.submit("--cpus", 2, "true")
    wait_for_why(owner, job, "Pool slurm brings no node for it: it has 1 slot")
    wait_until_all_is_given_back(owner, slurm)
    assert len(pool_jobs(slurm)) == 1


def test_removing_a_pool_ends_its_allocations(owner, slurm, programs):
    owner("pool", "add", "slurm", "--", "--nodelist", LARGE, "-c4")
    job = owner.submit(f"{held()}; echo $VAGUS_NODE; :", ":::", *"abcde")
    owner.running(4)
    wait_for(lambda: len(slurm.jobs()) == 2, "a second request")
    shutil.chown(owner.cluster.node_key("own"), "first")
    owner.cluster.join("own")
    owner("pool", "remove", "slurm")
    wait_for(lambda: not pools(owner) and not slurm.jobs(), "the pool to go")
    assert list(owner.cluster.nodes()) == ["own"]
    assert not [command for command in our_processes(programs).values() if "slurm" in command]
    owner.open()
    owner("wait", job)
    assert owner.lines("logs", job) == ["own"] * 5


def test_only_the_owner_has_a_say(owner, slurm, programs, tmp_path):
    owner("pool", "add", "slurm", "--", "--account=secret")
    other = Cluster(Login(slurm.login, "second", tmp_path, programs), owner.cluster.folder)
    for words in ("add", "slurm", "--name", "mine", "--head", "login"), ("remove", "slurm"):
        result = other.using(programs).vagus("pool", *words, check=False)
        assert result.returncode == 2 and "the user who runs the dispatcher" in result.stderr
    listing = other.using(programs).vagus("pool").stdout
    assert "slurm" in listing and "secret" not in listing and "secret" in owner("pool").stdout
    assert list(pools(owner)) == ["slurm"] and not pools(owner)["slurm"]["removed"]


def test_wrong_calls_are_explained(local):
    cluster = Cluster(local).up("--nodes", 0)
    cluster.vagus("pool", "add", "slurm", "--head", "head")
    for words, cause in [
            (["add", "slurm", "--name", "near"], "listens on loopback only"),
            (["add", "slurm", "--head", "head"], "there is a pool slurm already"),
            (["add", "slurm", "--head", "head", "--name", "a b"], "cannot name a pool"),
            (["add", "pbs"], "the one kind of pool is slurm"),
            (["add", "slurm", "--max", "0"], "--max"),
            (["add", "slurm", "--", "--array=1-4"], "cannot pass --array"),
            (["add", "slurm", "--", "-N", "2-4"], "one count"),
            (["remove", "other"], "there is no pool other")]:
        result = cluster.vagus("pool", *words, check=False)
        assert result.returncode == 2 and cause in result.stderr, (words, result.stderr)
