"""Scripts for Slurm and PBS. The expected meanings of #SBATCH lines are those of Slurm 22.05."""
import re

import pytest

from harness.mpi import MPIS, without_noise
from harness.paths import SOURCE
from harness.user import held
from lab import INSTALLED, script

MIB = 1 << 20
LAUNCHERS = {"openmpi": "mpirun.openmpi", "mpich": "mpiexec.hydra"}


def with_lines(user, mark, lines, body="true"):
    header = "".join(f"{mark} {line}\n" for line in lines.split(";"))
    return script(user, f"#!/bin/bash\n{header}\n{body}\n")


def described(user, name):
    """Returns the job, and the warnings."""
    result = user("submit", "--hold", name)
    return user.json("jobs", result.stdout.strip()), result.stderr


def variables(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines() if "=" in line)


@pytest.mark.parametrize("lines, expected", [
    ("-t 1", {"timeout": 60}), ("-t 1:30", {"timeout": 120}), ("--time=1:02:00", {"timeout": 3720}),
    ("--time=1-2", {"timeout": 93600}), ("--time 1-2:3", {"timeout": 93780}),
    ("-t 0", {"timeout": None}), ("-t UNLIMITED", {"timeout": None}),
    ("--mem 400", {"memory": 400 * MIB}), ("--mem=1gb", {"memory": 1024 * MIB}),
    ("--mem-per-cpu=100 -c2 # a comment", {"memory": 200 * MIB, "cpus": 2, "kind": "batch"}),
    ("-N 1 --ntasks-per-node=2", {"tasks": 2, "ranks_per_node": 2, "kind": "gang"}),
    ("-N 2-4", {"tasks": 2, "ranks_per_node": 1}), ("-n 3", {"tasks": 3, "ranks_per_node": None}),
    ("-N2 -n4 --mem=100", {"tasks": 4, "ranks_per_node": 2, "memory": 50 * MIB}),
    ("-w a,b", {"tasks": 2, "only_nodes": ["a", "b"]}), ("-x far", {"excluded": ["far"]}),
    ('-J first;--job="a b"', {"name": "a b"}), ("-J $HOME#b", {"name": "$HOME"}),
    ("--gres=gpu:2", {"resources": ["gpu=2"], "tasks": 1}),
    ("-n 2 --gpus=2", {"resources": ["gpu=1"], "tasks": 2}),
    ("-N 2 --ntasks-per-node=2 --gres=gpu", {"resources": ["gpu=1"], "tasks": 2, "cpus": 2}),
    ("-a 1-9:2%2", {"tasks": 5, "most_running": 2, "output_file": "slurm-%A_%a.out"}),
    ("-e e.txt", {"output_file": "slurm-%j.out", "error_file": "e.txt"}),
    ("-J n -o %x.%j.out", {"output_file": "n.%j.out", "error_file": "n.%j.out"}),
    ("-D /tmp", {"folder": "/tmp"}), ("-p a,b", {"requirements": ["partition=a|partition=b"]}),
    ("-C partition&(partition|x)", {"requirements": ["partition", "partition|x"]}),
    ("-t 5 --signal=USR1", {"signal": "USR1@60"}), ("--no-requeue", {"no_rerun": True}),
    ("--exclusive --nice=5", {"exclusive": True, "priority": -5}),
    ("--mail-user=x@example.org", {"notify": None}),
])
def test_the_meaning_of_sbatch_lines(first, lines, expected):
    job, warnings = described(first, with_lines(first, "#SBATCH", lines))
    assert {key: job[key] for key in expected} == expected and warnings == ""


@pytest.mark.parametrize("lines, expected", [
    ("-l walltime=90", {"timeout": 90}),
    ("-l walltime=1:30,cput=01:00:00", {"timeout": 90, "cpu_time": 3600}),
    ("-l nodes=2:ppn=2;-l pmem=10mb",
     {"tasks": 2, "cpus": 2, "ranks_per_node": 1, "memory": 20 * MIB}),
    ("-l nodes=2:gpus=1:partition,mem=100mb",
     {"resources": ["gpu=1"], "requirements": ["partition"], "memory": 50 * MIB}),
    ("-l select=1:ncpus=2:mem=1gb:ngpus=2",
     {"kind": "batch", "cpus": 2, "memory": 1024 * MIB, "resources": ["gpu=2"]}),
    ("-l select=2:ncpus=1 -l place=scatter:excl", {"ranks_per_node": 1, "exclusive": True}),
    ("-N name -J 1-5:2 -r n", {"name": "name", "tasks": 3, "no_rerun": True}),
    ("-q a@server", {"requirements": ["partition=a"]}),
    ("-o host:/tmp/o -j oe", {"output_file": "/tmp/o", "error_file": "/tmp/o"}),
])
def test_the_meaning_of_pbs_lines(first, lines, expected):
    job, warnings = described(first, with_lines(first, "#PBS", lines))
    assert {key: job[key] for key in expected} == expected and warnings == ""


def test_dependencies_and_mail(first):
    one, two = (first.submit("--hold", "--array", "1-2", "true") for _ in range(2))
    job, _ = described(first, with_lines(
        first, "#SBATCH", f"-a 1-2 -d afterok:{one}:{two},afternotok:{one},aftercorr:{two},{two};"
                          "--mail-type=END,FAIL --mail-user=x@example.org --begin=now+1hour"))
    assert [job[f"after{kind}"] for kind in ("", "_failure", "_each", "_any")] == \
        [[one, two], [one], [two], [two]]
    assert job["notify"]["mail"] == "x@example.org" and job["notify"]["on"] == ["end", "fail"]
    assert job["begin"] == pytest.approx(job["submitted"] + 3600, abs=30)
    first("modify", "--begin", "now", job["id"])
    job, _ = described(first, with_lines(first, "#PBS", f"-W depend=afterany:{one}[].server -m b"))
    assert job["after_any"] == [one] and job["notify"]["on"] == ["begin"]


def test_each_line_that_is_not_acted_on_gets_a_warning(first):
    job, warnings = described(first, script(first, "\r\n".join([
        "#!/bin/sh", "#SBATCH --account lab -t 2 --qos=long", " #SBATCH -t 3", "##SBATCH -t 4",
        "#SBATCH -d singleton --mail-type=TIME_LIMIT --gres=gpu:a100:1", "#PBS -N other", "true",
        "#SBATCH -t 5"])))
    assert (job["timeout"], job["resources"]) == (120, ["gpu=1"])
    assert sorted(re.findall(r"job.sh:(\d): .* not acted on", warnings)) == list("22355568")


@pytest.mark.parametrize("mark, line, message", [
    ("#SBATCH", "-t = 5", 'line 2: "5" is no option'),
    ("#SBATCH", "-t 1h", 'line 2: "1h" is not MINUTES'),
    ("#SBATCH", "--mem", "line 2: --mem needs a value"), ("#SBATCH", "-n 0", "line 2: "),
    ("#SBATCH", "-d afterok:$job", 'line 2: "$job" is not a job'),
    ("#PBS", "-l mem=lots", 'line 2: "lots" is not a size')])
def test_a_wrong_line_is_refused(first, mark, line, message):
    assert f"{mark} in job.sh: {message}" in \
        first("submit", with_lines(first, mark, line), status=2).stderr


@pytest.mark.parametrize("words, message", [
    (["--mem", 4000], "as in 4000M"), (["--time", 1], "as in 1m or 1s"),
    (["--timeout", "1:30"], "1:30:00")])
def test_slurm_s_habits_are_refused_in_our_options(first, words, message):
    assert message in first("submit", *words, "true", status=2).stderr


def test_the_command_line_overrides_the_lines(first):
    name = with_lines(first, "#SBATCH", "-t 5 -n 4 -o theirs")
    job = first.json("jobs", first.submit("--hold", "--time", "1:00:00", "-n", 2,
                                          "--output", "ours", name))
    assert (job["timeout"], job["tasks"], job["output_file"]) == (3600, 2, "ours")


def test_an_array_s_variables_and_files(first):
    job = first.submit("--wait", with_lines(
        first, "#SBATCH", "-a 3-5:2 -c 2 --mem-per-cpu 50 -J 100%j --export=KEPT,SET=1",
        "env; echo ERRORS=too >&2"), env={"KEPT": "k", "DROPPED": "d"})
    seen = variables(first.folder / f"slurm-{job}_5.out")
    expected = {"SLURM_ARRAY_JOB_ID": job, "SLURM_ARRAY_TASK_ID": 5, "SLURM_ARRAY_TASK_MIN": 3,
                "SLURM_ARRAY_TASK_MAX": 5, "SLURM_ARRAY_TASK_COUNT": 2, "SLURM_ARRAY_TASK_STEP": 2,
                "SLURM_JOB_ID": f"{job}_5", "SLURM_CPUS_PER_TASK": 2, "SLURM_CPUS_ON_NODE": 2,
                "SLURM_MEM_PER_CPU": 50, "SLURM_JOB_NAME": "100%j", "SLURM_NNODES": 1,
                "SLURM_SUBMIT_DIR": first.folder, "SLURM_SUBMIT_HOST": "head", "ERRORS": "too",
                "KEPT": "k", "SET": 1, "DROPPED": None, "SLURM_NTASKS": None}
    assert {name: str(seen.get(name)) for name in expected} == \
        {name: str(value) for name, value in expected.items()}


@pytest.mark.parametrize("mpi", MPIS)
def test_a_slurm_script_runs_mpi_in_every_way(first, mpi):
    program = INSTALLED / f"tests/bin/mpi-{mpi}"
    options = "-N 2 --ntasks-per-node=2 --gres=gpu:1"
    job = first.submit("--wait", with_lines(first, "#SBATCH", options, f"""
        set -e
        echo $SLURM_NTASKS $SLURM_JOB_NODELIST $SLURM_TASKS_PER_NODE
        {LAUNCHERS[mpi]} -n $SLURM_NTASKS {program} hello | cut -d, -f1,3 | sort
        vagus mpirun {program} hello | cut -d, -f1,3 | sort
        {program} hello | cut -d, -f1"""))
    ranks = [f"{rank} of 4: sum 6, host {host}" for rank, host in enumerate("aabb")]
    assert without_noise((first.folder / f"slurm-{job}.out").read_text()).splitlines() == \
        ["4 a,b 2,2", *ranks, *ranks, "0 of 1: sum 0"]


@pytest.mark.parametrize("mpi", MPIS)
def test_a_pbs_script_runs_mpi_by_its_node_file(second, mpi):
    (second.folder / "work").mkdir(0o777)
    (second.folder / "work").chmod(0o777)
    name = with_lines(second, "#PBS", "-N sim -l nodes=2:ppn=2 -V", f"""
        pwd; cd $PBS_O_WORKDIR; pwd; echo $PBS_JOBID $PBS_NP $(cat $PBS_NODEFILE) >&2
        {LAUNCHERS[mpi]} -machinefile $PBS_NODEFILE -np 4 {INSTALLED}/tests/bin/mpi-{mpi} hello |
            cut -d, -f3 | sort | xargs""")
    job = second.submit("--wait", "--exclude", "far", f"../{name}", cwd=second.folder / "work")
    assert second.read_line(f"work/sim.o{job}").splitlines() == \
        [str(second.folder), str(second.folder / "work"), "host a host a host b host b"]
    assert without_noise(second.read_line(f"work/sim.e{job}") + "\n") == f"{job} 4 a a b b\n"


@pytest.mark.parametrize("prefix, expected", [("B:", "shell"), ("", "program")])
def test_a_signal_reaches_the_shell_only_with_b(first, prefix, expected):
    job = first.submit(with_lines(first, "#SBATCH", f"-t 60 --signal={prefix}USR1@3598", f"""
        trap 'echo shell >>heard' USR1
        perl -e '$SIG{{USR1}} = sub {{ system "echo program >>heard" }}; sleep 600' &
        {held()}"""))
    first.read_line("heard")
    first.open()
    first("wait", job)
    assert first.read_line("heard") == expected


EXAMPLES = re.findall(r"```console\n(.*?)```", (SOURCE / "docs" / "batch.md").read_text(), re.S)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example[:30])
def test_an_example_of_the_manual(first, example):
    lines = example.splitlines(keepends=True)
    code = "".join(line[2:] or "\n" for line in lines if line.startswith(("$ ", ">")))
    shown = "".join(line for line in lines if not line.startswith(("$ ", ">")))
    person = first.cluster
    result = person.cluster.host.run(*person.entrance, "bash", "-eo", "pipefail", "-c", code,
                                     cwd=first.folder, env=person.environment)
    assert without_noise(result.stdout) == shown
