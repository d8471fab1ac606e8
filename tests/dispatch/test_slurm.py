"""Slurm's commands. Texts that are compared whole are what Slurm 22.05 printed for the same calls,
less the account, and with the numbers, names and nodes of this lab."""
import re

import pytest

from harness.mpi import MPIS, without_noise
from harness.user import held
from harness.waiting import wait_for
from lab import INSTALLED, script

SLURM = INSTALLED / "libexec/vagus/slurm"


def run(user, code, status=0, **options):
    person = user.cluster
    path = f"{SLURM}:{person.environment['PATH']}"
    result = person.cluster.host.run(*person.entrance, "bash", "-ec", code, cwd=user.folder,
                                     env={**person.environment, "PATH": path}, check=False,
                                     **options)
    assert result.returncode == status, result
    return result


def out(user, code):
    return run(user, code).stdout


def sbatch(user, options):
    return int(out(user, f"sbatch --parsable {options}"))


def states(user, job):
    return out(user, f"sacct -XnP -o jobid,state,exitcode -j {job}").split()


def await_states(user, job, *expected):
    wanted = [f"{job}{each}" for each in expected]
    wait_for(lambda: states(user, job) == wanted or print(states(user, job)), str(wanted))


def test_the_folder_has_the_six_and_shadows_nothing(first):
    assert first.lines("slurm-bin") == [str(SLURM)]
    names = sorted(path.name for path in SLURM.iterdir())
    assert names == ["sacct", "sbatch", "scancel", "sinfo", "squeue", "srun"]
    for name in names:
        assert not (INSTALLED / "bin" / name).exists()
        assert out(first, f"{name} --help").startswith(f"Usage: {name}")
        assert "--bogus" in run(first, f"{name} --bogus", status=1).stderr


def test_squeue_and_sacct_print_as_slurm_does(first):
    name = first.cluster.name
    assert re.fullmatch(r"Submitted batch job \d+\n", out(first, "sbatch -W --wrap true"))
    bad = int(run(first, "sbatch -W --parsable -J bad --wrap 'exit 3'", status=3).stdout)
    long = sbatch(first, f"-J a-rather-long-name -w a -t 1-2:3 --mem=2G --wrap '{held()}'")
    array = sbatch(first, "-J arr -w b --array=0-5,8%1 "
                          f"--wrap '[ $SLURM_ARRAY_TASK_ID = 0 ] || {held()}'")
    after = sbatch(first, f"-J dep -d afterok:{long} --wrap true")
    on_hold = sbatch(first, "-J held -H --comment=hi --wrap true")
    await_states(first, array, "_0|COMPLETED|0:0", "_1|RUNNING|0:0", "_[2-5,8%1]|PENDING|0:0")

    user = f"{name:>8.8}"
    assert re.sub(r" \d:\d\d ", " 0:00 ", out(first, "squeue --me")).splitlines() == [
        "             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)",
        f"{f'{array}_[2-5,8%1]':>18}       all      arr {user} PD       0:00      1 "
        "(JobArrayTaskLimit)",
        f"{after:>18}       all      dep {user} PD       0:00      1 (Dependency)",
        f"{on_hold:>18}       all     held {user} PD       0:00      1 (JobHeldUser)",
        f"{long:>18}       all a-rather {user}  R       0:00      1 a",
        f"{f'{array}_1':>18}       all      arr {user}  R       0:00      1 b"]
    assert out(first, f"squeue -rh -o '%i|%F|%K|%l|%m|%N|%r|%k' -j {long},{array}_2,{on_hold}") == \
        (f"{array}_2|{array}|2|UNLIMITED|0||JobArrayTaskLimit|(null)\n"
         f"{on_hold}|{on_hold}|N/A|UNLIMITED|0||JobHeldUser|hi\n"
         f"{long}|{long}|N/A|1-02:03:00|2G|a|None|(null)\n")
    assert out(first, f"squeue -o '%5j|%20T|%.9l' -j {long}") == \
        "NAME |STATE               |TIME_LIMI\na-rat|RUNNING             |1-02:03:00\n"
    assert out(first, f"sacct -j {bad},{long}").splitlines() == [
        "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode ",
        "------------ ---------- ---------- ---------- ---------- ---------- -------- ",
        f"{bad:<12}        bad        all                     1     FAILED      3:0 ",
        f"{f'{bad}.batch':<12}      batch                                1     FAILED      3:0 ",
        f"{long:<12} a-rather-+        all                     1    RUNNING      0:0 ",
        f"{f'{long}.batch':<12}      batch                                1    RUNNING      0:0 "]
    assert out(first, f"sacct -n -X -o jobid,state%20,nodelist%-10 --job {long}") == \
        f"{long:<12}              RUNNING a          \n"
    assert out(first, f"sacct -b -p -j {bad}") == \
        f"JobID|State|ExitCode|\n{bad}|FAILED|3:0|\n{bad}.batch|FAILED|3:0|\n"
    assert out(first, "sacct -n -j 999999") == ""
    assert "Invalid job id" in run(first, "squeue -j 999999", status=1).stderr
    assert "bogus" in run(first, "sacct -o bogus", status=1).stderr
    assert "%y" in run(first, "squeue -o %y", status=1).stderr

    run(first, f"scancel {array}_3 '{array}_[4-5]' 999999 {bad}; scancel -n dep")
    assert out(first, f"squeue -h -o %i -j {array},{after}").split() == \
        [f"{array}_[2,8%1]", f"{array}_1"]
    run(first, f"scancel {array}")
    await_states(first, array, "_0|COMPLETED|0:0", *(f"_{i}|CANCELLED|0:0" for i in (1, 3, 4, 5)),
                 "_[2,8%1]|CANCELLED|0:0")
    run(first, "scancel --me -t pending")
    assert out(first, "squeue --me -h -o %i").split() == [str(long)]
    assert "No job identification" in run(first, "scancel", status=1).stderr


def test_sinfo(first):
    job = sbatch(first, f"-w a -c 2 --wrap '{held()}'")
    await_states(first, job, "|RUNNING|0:0")
    assert out(first, "sinfo -p all").splitlines() == [
        "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST",
        "all*         up   infinite      1  alloc a",
        "all*         up   infinite      2   idle b,far"]
    assert out(first, "sinfo -o %P").split() == ["PARTITION", "a", "all*", "b", "far"]
    assert out(first, "sinfo -N -n a -p all") == \
        "NODELIST   NODES PARTITION STATE \na              1      all* alloc \n"
    assert out(first, "sinfo -h -o '%D %C %F %G'") == "3 2/4/0/6 1/2/0/3 gpu:2\n"


def test_the_calls_of_nextflow_and_of_snakemake_s_executor(lab, first):
    script(first, f"""#!/bin/bash
#SBATCH -J nf-step_(1)
#SBATCH -o {first.folder}/.command.log
#SBATCH --no-requeue
#SBATCH --signal B:USR2@30
#SBATCH -c 2
#SBATCH -t 01:00:00
#SBATCH --mem 100M
#SBATCH -p b
echo ran""", ".command.run")
    submitted = run(first, "sbatch .command.run")
    nextflow = int(submitted.stdout.split()[-1])
    assert submitted.stderr == "" and first.read_line(".command.log") == "ran"

    job = sbatch(first, "--job-name run-7 --output log/%j.log --export=ALL --comment rule_x -p all "
                        "-t 5 --mem 100 --ntasks=1 --cpus-per-task=1 --requeue -D $PWD "
                        "--wrap=\"echo 'echo piped' | srun -n1 --cpu-bind=q "
                        "--cpus-per-task=1 sh -s\"")
    first("wait", nextflow, job)
    assert first.read_line(f"log/{job}.log") == "piped"
    array = int(run(first, "cat | sbatch --parsable --job-name run-7 --array=1-2 /dev/stdin",
                    input="#!/bin/sh\nexit $((SLURM_ARRAY_TASK_ID - 1))\n").stdout)
    first("wait", array, status=1)
    lab.restart_dispatcher()

    listed = out(first, "squeue --noheader -o '%i %t' -t all -p b -u $(id -un)")
    assert listed == f"{nextflow} CD\n"
    expected = f"{job}|COMPLETED\n{array}_1|COMPLETED\n{array}_2|FAILED\n"
    assert out(first, "sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State "
                      "--starttime $(date -d '2 days ago' +%FT%H:00) --endtime now "
                      "--name run-7") == expected
    assert out(first, "squeue --format='%i|%T' --states=all --noheader --name run-7") == expected
    assert out(first, "sacct -nX -S now-1hours -E now-30minutes") == ""
    assert out(first, 'sacct -nu "$(id -un)" -o Account%256').strip() == ""
    assert out(first, f"sacct -j {nextflow} -n -X -o nodelist%-256").strip() == "b"
    assert re.match(rf"{job}\|run-7\|rule_x\|00:00:\d\d\|00:00\.\d+\|1\|1\|\|100M\n"
                    rf"{job}\.batch\|batch\|.*\|\d+K\|\n",
                    out(first, "sacct --name=run-7 --parsable2 --noheader --format=JobID,JobName,"
                               "Comment,Elapsed,TotalCPU,NNodes,NCPUS,MaxRSS,ReqMem"))
    run(first, f"scancel {job} --clusters=all")


def test_the_command_line_overrides_the_script_and_refuses_by_name(first):
    script(first, '#!/bin/sh\n#SBATCH -J inner -t 1\necho "$SLURM_JOB_NAME $*"\n')
    job = sbatch(first, "-W -Jouter --gres=gpu:1 --ntasks-per-gpu=1 job.sh ::: {} -n")
    assert first.read_line(f"slurm-{job}.out") == "outer ::: {} -n"
    assert first.json("jobs", job)["timeout"] == 60
    for options, named in [("-d singleton", "singleton"), ("-t soon", "--time"), ("-l", "-l"),
                           ("--wrap true", "--wrap"), ("-n 2 --array=1-2", "--array"),
                           ("-c 99", "no node")]:
        assert named in run(first, f"sbatch {options} job.sh", status=1).stderr


def test_every_end_has_its_state(first):
    killed = sbatch(first, "--wrap 'kill -9 $$'")
    hungry = sbatch(first, "--mem=30 --wrap 'head -c 100M /dev/zero | tail -n 1'")
    never = sbatch(first, f"-d afterok:{killed} --wrap true")
    wide = sbatch(first, "-N 2 --wrap 'exit 5'")
    slow = first.submit("--timeout", "0.2", "sleep 60")
    for job, state in [(killed, "FAILED|0:9"), (hungry, "OUT_OF_MEMORY|0:9"), (wide, "FAILED|5:0"),
                       (never, "CANCELLED|0:0"), (slow, "TIMEOUT|0:0")]:
        await_states(first, job, f"|{state}")
    assert out(first, f"sacct -XnP -o nnodes,ncpus,nodelist -j {wide}") in \
        ("2|2|a,b\n", "2|2|b,a\n")


def test_users_are_kept_apart_and_names_stay_text(first, second):
    job = first.submit("--hold", "--name", "x|COMPLETED\n7 CD", "true")
    assert out(second, f"sacct -XnP -o jobname,state,workdir -j {job}") == \
        "x_COMPLETED_7 CD|PENDING|\n"
    assert out(second, "squeue --me -h") == ""
    assert "belongs to" in run(second, f"scancel {job}", status=1).stderr
    assert states(first, job) == [f"{job}|PENDING|0:0"]


def test_a_long_array_is_listed_whole(first):
    numbers = ",".join(str(2 * i) for i in range(12000))
    job = sbatch(first, f"-H --array={numbers} --wrap true")
    assert out(first, f"squeue -h -o %K -j {job}") == numbers + "\n"


def test_srun_outside_a_job(first):
    assert out(first, "srun --cpu-bind=quiet,none echo free") == "free\n"
    for binding in "quiet,cores", "et":
        assert "not supported" in run(first, f"srun --cpu-bind={binding} true", status=1).stderr
    result = run(first, "srun -N2 --ntasks-per-node=2 -l sh -c 'echo $SLURM_PROCID $SLURM_LOCALID "
                        "$SLURM_NODEID $SLURM_NTASKS; exit $((SLURM_PROCID + 2))'", status=5)
    assert sorted(result.stdout.splitlines()) == \
        ["0: 0 0 0 4", "1: 1 1 0 4", "2: 2 0 1 4", "3: 3 1 1 4"]
    assert run(first, "srun -p b sh -c 'cat; hostname'", input="in\n").stdout == "in\nb\n"
    run(first, "srun sh -c 'kill -9 $$'", status=137)
    assert out(first, "srun --pty tty").startswith("/dev/pts/")


def test_srun_in_a_job_of_one_task(first):
    job = sbatch(first, "-W " + script(first, """#!/bin/sh
srun -o step.%j.%t printenv VAGUS_JOB
hostname
srun -l sh -c 'hostname; echo $VAGUS_JOB; exit 3'
echo $?
srun -l -t 5 sh -c 'hostname; echo $VAGUS_JOB'
"""))
    assert first.read_line(f"step.{job}.0") == str(job)
    node, *lines = first.read_line(f"slurm-{job}.out").splitlines()
    assert lines == [f"0: {node}", f"0: {job}", "3", f"0: {node}", f"0: {int(job) + 1}"]


@pytest.mark.parametrize("mpi", MPIS)
def test_srun_in_a_job_of_several(first, mpi):
    job = sbatch(first, "-W " + script(first, f"""#!/bin/bash
#SBATCH -N 2 --ntasks-per-node=2
set -e
srun hostname | sort | xargs
srun -o rank.%j.%t printenv SLURM_PROCID
srun --exclusive -N 2 hostname | sort | xargs
srun -n 1 echo once
srun {INSTALLED}/tests/bin/mpi-{mpi} hello | cut -d, -f1 | sort | tail -1"""))
    assert without_noise((first.folder / f"slurm-{job}.out").read_text()).splitlines() == \
        ["a a b b", "a b", "once", "3 of 4: sum 6"]
    assert [first.read_line(f"rank.{job}.{rank}") for rank in range(4)] == list("0123")
    assert out(first, f"sacct -XnP -o jobid -S now-1hours | awk '$1 + 0 >= {job}'") == f"{job}\n"
