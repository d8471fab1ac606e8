"""`vagus within`, in allocations of a real Slurm."""
import json
import shutil

import pytest

from harness.processes import live_processes
from harness.slurm import LARGE, SMALL
from harness.user import held
from harness.waiting import wait_for
from login import our_processes

MEGABYTE = 1 << 20


class Allocation:
    """A batch job of Slurm's that runs `script` within itself."""

    def __init__(self, slurm, login, script, *options, within=""):
        self.slurm = slurm
        self.folder = login.folder
        (self.folder / "my work.sh").write_text(script)
        self.id = int(login.run(
            "/usr/bin/sbatch", "--parsable", "--output=log", *options,
            "--wrap", f"exec vagus within {within} 'my work.sh' 'an argument'").stdout)

    def read(self, name):
        return (self.folder / name).read_text()

    def wait(self):
        """Returns the exit status."""
        wait_for(lambda: self.id not in self.slurm.jobs(), "the allocation to end", 60)
        print(self.read("log"))
        return int(self.slurm.ask("scontrol", "show", "job", self.id)
                   .split("ExitCode=")[1].split(":")[0])

    def nodes(self):
        return {node["name"]: node for node in json.loads(self.read("nodes"))}


@pytest.fixture
def allocate(slurm, login, programs, home):
    yield lambda *arguments, **options: Allocation(slurm, login, *arguments, **options)
    assert not our_processes(programs)
    assert not list((home / "tmp").iterdir()) and not (home / "state").exists()


def test_two_uneven_machines_become_a_cluster_for_one_script(allocate):
    job = allocate("""
        vagus nodes --json >nodes
        echo "$1" $(id -un) $(command -v sbatch) >script
        vagus run 'touch {}.here; until [ $(ls *.here | wc -l) = 6 ]; do sleep 0.05; done;
                   hostname' ::: 1 2 3 4 5 6 >hosts
        vagus submit 'sleep 0.5; echo late >left-queued'
    """, "--nodes=2", "--ntasks=6", "--mem-per-cpu=200", "--time=10")
    assert job.wait() == 0
    nodes = job.nodes()
    assert {name: (node["slots"], node["memory"]) for name, node in nodes.items()} == \
        {SMALL: (2, 400 * MEGABYTE), LARGE: (4, 800 * MEGABYTE)}
    assert all(500 < node["seconds_left"] < 600 for node in nodes.values())
    assert all(not node["resources"] for node in nodes.values())
    assert sorted(job.read("hosts").split()) == [LARGE] * 4 + [SMALL] * 2
    assert job.read("script").startswith("an argument first ")
    assert job.read("script").endswith("/libexec/vagus/slurm/sbatch\n")
    assert job.read("left-queued") == "late\n"


def test_it_keeps_to_its_share_of_a_machine(allocate, slurm):
    neighbour = int(slurm.ask("sbatch", "--parsable", "--gres=gpu:2", "--wrap", "sleep 300"))
    wait_for(lambda: slurm.jobs()[neighbour] == "RUNNING", "the neighbour to start")
    job = allocate("""
        vagus nodes --json >nodes
        vagus run --use gpu=1 'touch {}.here; until [ -e a.here -a -e b.here ]; do sleep 0.05; done;
                               echo $CUDA_VISIBLE_DEVICES' ::: a b >gpus
        for more in '--cpus 4' '--mem 700M' '--use gpu=3'; do
            vagus run $more true ::: x
            echo $? >>refusals
        done
    """, "--cpus-per-task=3", "--mem=600", "--gres=gpu:2")
    assert job.wait() == 0
    [node] = job.nodes().values()
    assert (node["slots"], node["memory"], node["seconds_left"]) == (3, 600 * MEGABYTE, None)
    assert sorted(job.read("gpus").split()) == ["2", "3"]
    assert job.read("refusals").split() == ["2"] * 3


def test_clusters_share_a_machine_and_each_gives_its_status(allocate, slurm, home):
    script = f"""touch $SLURM_JOB_ID.here; {held()}
        eval "$ENDING" """
    endings = {"exit 7": 7, "vagus submit --wait false; true": 1, "vagus run false ::: x; true": 0}
    jobs = [allocate(script, "--nodelist", LARGE, f"--export=ALL,ENDING={ending}")
            for ending in endings]
    wait_for(lambda: len(list(home.glob("*.here"))) == len(jobs), "all scripts to start")
    (home / "go").touch()
    assert [job.wait() for job in jobs] == list(endings.values())


def test_a_cancelled_allocation_leaves_no_process_and_no_head(allocate, slurm, home):
    job = allocate(f"vagus run 'touch {{}}.here; {held()}; :' ::: a b", "--nodes=2")
    wait_for(lambda: len(list(home.glob("*.here"))) == 2, "both tasks to start")
    slurm.ask("scancel", job.id)
    job.wait()
    assert not [command for command in live_processes().values() if held() in command]
    for folder in home.glob("tmp/vagus-node-*"):  # srun may kill a node before it has tidied up
        shutil.rmtree(folder)


def test_under_salloc_the_head_stays_on_the_login_node(allocate, login):
    printed = login.run("salloc", "--nodes=2", "bash", "-c", """
        exec vagus within --dir kept sh -c 'hostname; vagus exec hostname; sleep 321 &' > >(tac)
    """).stdout
    assert "sleep 321" not in live_processes().values()
    assert printed.endswith("login\n") and SMALL in printed and LARGE in printed
    assert (login.folder / "kept/cluster.key").exists()


def test_a_node_that_cannot_start_is_explained(allocate):
    job = allocate("touch ran", "--nodes=2", within="--resource gpu=1")
    assert job.wait() == 2
    assert "--resource gpu=1 is more than the 0" in job.read("log")
    assert "of the allocation's 2 nodes have joined" in job.read("log")
    assert not (job.folder / "ran").exists()


def test_it_needs_an_allocation(local):
    result = local.run("vagus", "within", "true", check=False)
    assert result.returncode == 2 and "run it under sbatch or salloc" in result.stderr
