"""vagus.Executor, when workers, nodes, the dispatcher or the caller fail."""
import json
import signal
import socket

import pytest

from harness.paths import BUILD
from harness.python import PYTHON
from harness.user import User, is_alive
from harness.waiting import wait_for


def test_a_call_that_crashes_its_interpreter_fails_alone(anywhere):
    anywhere("""
        def work(i):
            return os.kill(os.getpid(), 9) if i == 300 else i
        with vagus.Executor(2) as executor:
            calls = [executor.submit(work, i) for i in range(600)]
        error = calls.pop(300).exception()
        assert type(error) is vagus.WorkerError and "signal 9" in str(error), error
        assert [call.result() for call in calls] == [i for i in range(600) if i != 300]""")


def test_running_out_of_memory_is_named(real_root, python):
    python("""
        with vagus.Executor(mem="150M") as executor:
            error = executor.submit(lambda: len(b"x" * 400_000_000)).exception()
            assert "out of memory" in str(error) and "150M" in str(error), error
            assert executor.submit(abs, -1).result() == 1""")


@pytest.mark.parametrize("fault", ["killed", "unplugged"])
def test_a_lost_node_s_calls_run_again(python, cluster, user, fault):
    program = python.start("""
        with vagus.Executor() as executor:
            assert list(executor.map(held, "0123")) == ["a"] * 4""")
    assert sorted(user.read_line(name)[0] for name in "0123") == list("aabb")
    if fault == "killed":
        cluster.workers["b"].stop(signal.SIGKILL)
    else:
        cluster.hosts["b"].set_plugged(False)
    user.open()
    assert program.wait(90) == 0, program.log


def test_calls_go_on_over_a_restart_of_the_dispatcher(python, cluster, user):
    program = python.start("""
        with vagus.Executor() as executor:
            executor.submit(held, "first").result()
            held("between", "on")
            list(executor.map(held, "0123", ["end"] * 4))""")
    user.read_line("first")
    cluster.dispatcher.stop(signal.SIGKILL)
    user.open()
    user.read_line("between")
    user.open("on")
    cluster.start_dispatcher(metrics=False)
    assert sorted(user.read_line(name)[0] for name in "0123") == list("aabb")
    user.open("end")
    assert program.wait() == 0, program.log


def test_cancelling_the_workers_job_fails_the_calls(python, user):
    program = python.start("""
        with vagus.Executor() as executor:
            for call in [executor.submit(held, str(i)) for i in range(6)]:
                assert "cancelled by root" in str(call.exception()), call.exception()
            assert executor.submit(abs, -1).result() == 1""")
    for name in "0123":
        user.read_line(name)
    user("cancel", "--all")
    assert program.wait() == 0, program.log


@pytest.mark.parametrize("stop, code", [
    (signal.SIGKILL, "wait(calls)"), (signal.SIGINT, "wait(calls)"),
    (signal.SIGINT, "with executor: wait(calls)"), (signal.SIGINT, "executor.shutdown()")])
def test_nothing_is_left_when_the_caller_is_stopped(anywhere, request, tmp_path, stop, code):
    program = anywhere.start(f"""
        import subprocess
        def work(i):
            subprocess.run(["sh", "-c", f"echo $$ $PPID >on{{i}}; exec sleep 600"])
        executor = vagus.Executor(6)
        calls = [executor.submit(work, i) for i in range(9)]
        {code}""")
    pids = [pid for i in range(4) for pid in User(None, tmp_path).read_line(f"on{i}").split()]
    program.send(stop)
    assert program.wait() == -stop
    wait_for(lambda: not any(map(is_alive, pids)), "workers and their children to end")
    if anywhere.host.name == "head":
        cluster = request.getfixturevalue("cluster")
        wait_for(lambda: not json.loads(cluster.vagus("jobs", "--json").stdout), "the job to end")


def give_another_python(cluster, folder, nodes):
    """Its interpreter says that it is 3.6."""
    (folder / "site").mkdir(exist_ok=True)
    for node in nodes:
        cluster.hosts[node].run("sh", "-c", f"""mount -t tmpfs tmpfs {folder}/site
            echo 'import sys; sys.version_info = (3, 6, 0)' >{folder}/site/sitecustomize.py""")
    return f"{folder}/site:{BUILD}/python"


def test_a_node_with_another_python_is_named_and_left_out(python, cluster, tmp_path):
    python.options["env"]["PYTHONPATH"] = give_another_python(cluster, tmp_path, "b")
    result = python("""
        import contextlib, io
        with contextlib.redirect_stderr(io.StringIO()) as errors, vagus.Executor() as executor:
            calls = [executor.submit(held, str(i)) for i in range(4)]
            until(errors.getvalue)
            open("go", "w").close()
            assert {call.result() for call in calls} == {"a"}
        print(errors.getvalue())
        print(vagus.Executor(nodes="b").submit(int).exception())""")
    assert result.stdout.count(f"cannot start on b: its {PYTHON} is Python 3.6, and the ") == 2


def test_a_missing_module_or_interpreter_is_named_with_its_node(python, cluster, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/solver.py").write_text("def solve(): return 42")
    cluster.hosts["b"].run("mount", "-t", "tmpfs", "tmpfs", tmp_path / "own")
    python("""
        sys.path.append("own")
        import solver
        assert vagus.Executor(nodes="a").submit(solver.solve).result() == 42
        error = vagus.Executor(nodes="b").submit(solver.solve).exception()
        assert type(error) is ModuleNotFoundError and "'solver' (on b)" in str(error), error
        error = vagus.Executor(python="/no/python").submit(int).exception()
        assert "cannot start on " in str(error) and "/no/python" in str(error), error
        error = vagus.Executor(python="/no/python", local=True).submit(int).exception()
        assert "cannot run /no/python" in str(error), error""")


def test_a_stranger_is_not_taken_for_a_worker(python, cluster, user):
    user("drain", "a", "b")
    program = python.start("print(vagus.Executor().submit(abs, -7).result())")
    wait_for(lambda: user.json("jobs"), "the workers' job")
    [listener] = [line.split()[3] for line in cluster.host.run("ss", "-Hltnp").stdout.splitlines()
                  if f"pid={program.pid}," in line]
    host, port = listener.split(":")
    with cluster.hosts["a"].inside(), socket.create_connection((host, int(port)), 30) as idle, \
            socket.create_connection((host, int(port)), 30) as stranger:
        stranger.sendall((1).to_bytes(4, "little") + bytes(32))
        assert stranger.recv(100) == b""
        idle.sendall(b"half")
        user("resume", "a")
        assert program.wait() == 0 and program.log.endswith("7\n")


def test_a_cluster_that_is_named_and_absent_is_an_error(laptop):
    laptop("""
        try:
            vagus.Executor(folder="nowhere")
        except vagus.Error as error:
            assert "no dispatcher answers" in str(error)
        else:
            assert False""")
