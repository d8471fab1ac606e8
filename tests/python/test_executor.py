"""vagus.Executor, when all goes well."""
import os

from harness.waiting import wait_for


def test_it_takes_lambdas_closures_and_classes(anywhere):
    anywhere("""
        import dataclasses, functools
        @dataclasses.dataclass
        class Point:
            x: int
        def adder(amount):
            return lambda x: x + amount
        with vagus.Executor() as executor:
            assert list(executor.map(adder(1), range(3000))) == list(range(1, 3001))
            assert executor.submit(adder(5), x=1).result() == 6
            assert executor.submit(lambda p: Point(p.x + 1), Point(1)).result() == Point(2)
            assert executor.submit(functools.partial(pow, 2), 5).result() == 32
            assert executor.submit(os.getpid).result() != os.getpid()
        try:
            executor.submit(int)
        except RuntimeError as error:
            assert "after shutdown" in str(error)
        else:
            assert False""")


def test_a_call_sees_its_variables_as_they_were_at_its_submission(laptop):
    laptop("""
        def inner(): return factor
        def outer(offset=0): return inner() + len(items) + offset
        def plain(): return inner()
        with vagus.Executor(1) as executor:
            seen = []
            items = []
            for factor in 1, 2, 2, 3:
                seen += executor.submit(outer), executor.submit(plain)
                items.append(0)
            def inner(): return -1
            seen.append(executor.submit(plain))
            plain.__code__ = (lambda: 7).__code__
            seen.append(executor.submit(plain))
            assert [call.result() for call in seen] == [1, 1, 3, 2, 4, 2, 6, 3, -1, 7]""")


def test_exceptions_and_prints_come_back(anywhere):
    result = anywhere("""
        import contextlib, io, threading
        def deep():
            print("caf\\u00e9", end="")
            print("careful", file=sys.stderr)
            raise KeyError("missing")
        class Odd(Exception):
            def __init__(self, a, b): super().__init__(f"{a} and {b}")
        def odd(): raise Odd(1, 2)
        with vagus.Executor() as executor:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                error = executor.submit(deep).exception()
                assert printed.getvalue() == "caf\\u00e9"
            assert type(error) is KeyError and type(error.__cause__) is vagus.RemoteTraceback
            assert "in deep" in str(error.__cause__) and "_worker" not in str(error.__cause__)
            assert type(executor.submit(sys.exit, 3).exception()) is SystemExit
            assert "1 and 2" in str(executor.submit(odd).exception())
            for call in executor.submit(threading.Lock), executor.submit(id, threading.Lock()):
                assert "pickle" in str(call.exception())
            executor.submit(os.system, "echo from a shell")""")
    assert (result.stdout, result.stderr) == ("from a shell\n", "careful\n")


def test_large_arrays_are_not_copied_in_python(anywhere):
    anywhere("""
        import gc, tracemalloc, numpy
        def double(array, small):
            global kept
            kept = array
            assert array.flags.aligned and array.flags.writeable and not array.flags.owndata
            return array * 2, small.T
        array, small = numpy.arange(1_000_001.0), numpy.eye(3)
        with vagus.Executor(1) as executor:
            tracemalloc.start()
            doubled, _ = executor.submit(double, array, small).result()
            assert tracemalloc.get_traced_memory()[1] < array.nbytes / 4
            tracemalloc.stop()
            for other in numpy.asfortranarray(array[1:].reshape(1000, -1)), array[::2]:
                assert (executor.submit(numpy.negative, other).result() == -other).all()
            assert executor.submit(bytes.upper, b"a" * 3_000_000).result() == b"A" * 3_000_000
            assert "at most" in str(executor.submit(len, numpy.empty(2**27 + 1)).exception())
        gc.collect()
        doubled += 1
        assert (doubled == array * 2 + 1).all()""")


def test_it_grows_with_its_backlog_and_gives_slots_back(python, user):
    program = python.start("""
        executor = vagus.Executor(idle_time=0.3)
        executor.submit(int).result()
        for round in "ab":
            calls = [executor.submit(held, f"{round}{i}", f"go-{round}") for i in range(9)]
            assert {call.result() for call in calls} == {"a", "b"}
            held(f"rests-{round}", f"on-{round}")""")
    for name in "ab":
        wait_for(lambda: len(list(user.folder.glob(f"{name}[0-9]"))) == 4, "four calls at once")
        user.open(f"go-{name}")
        user.read_line(f"rests-{name}")
        wait_for(lambda: not user.json("jobs"), "the workers' job to end")
        assert user.json("jobs", "--all")[0]["state"] == "done"
        user.open(f"on-{name}")
    assert program.wait() == 0 and program.log == ""


def test_long_calls_after_short_ones_still_spread(anywhere):
    anywhere("""
        with vagus.Executor(4) as executor:
            list(executor.map(abs, range(2000)))
            calls = [executor.submit(held, f"on{i}") for i in range(8)]
            until(lambda: sum(os.path.exists(f"on{i}") for i in range(8)) == 4)
            until(lambda: sum(call.running() for call in calls) == 4)
            assert [call.cancel() for call in calls] == [not call.running() for call in calls]
            open("go", "w").close()
            assert len(wait(calls).done) == 8 and sum(call.cancelled() for call in calls) == 4""")


def test_workers_get_what_they_ask_for(python, user):
    python("""
        def look(): return os.getenv("OMP_NUM_THREADS"), os.getenv("CUDA_VISIBLE_DEVICES")
        with vagus.Executor(cpus=2, mem="900M", gpus=1, name="sized") as executor:
            assert executor.submit(look).result() == ("2", "0")
        with vagus.Executor(policy="static", weights={"a": 0, "b": 1}) as executor:
            assert set(executor.map(os.getenv, ["VAGUS_NODE"] * 50)) == {"b"}
        with vagus.Executor(cpus=3) as executor:
            assert "no node can run" in str(executor.submit(int).exception())
        for wrong in {"mem": "lots"}, {"policy": "best"}, {"colour": 1}, {"max_workers": 0}:
            try:
                vagus.Executor(**wrong)
            except ValueError:
                continue
            assert False, wrong""")
    [job] = user.json("jobs", "--all", "--name", "sized")
    assert (job["cpus"], job["memory"]) == (2, 900 << 20)


def test_without_a_cluster_it_takes_each_core(laptop):
    cores = len(os.sched_getaffinity(0))
    laptop(f"""
        with vagus.Executor() as executor:
            calls = [executor.submit(held, f"on{{i}}") for i in range({cores} + 1)]
            until(lambda: executor.workers == {cores})
            assert not calls[-1].running()
            open("go", "w").close()""")


def test_under_asyncio_and_from_threads_and_callbacks(anywhere):
    anywhere("""
        import asyncio, queue
        from concurrent.futures import ThreadPoolExecutor
        async def main():
            loop = asyncio.get_running_loop()
            return await asyncio.gather(*(loop.run_in_executor(executor, pow, 2, i)
                                          for i in range(100)))
        with vagus.Executor() as executor, ThreadPoolExecutor(4) as threads:
            assert asyncio.run(main()) == [2**i for i in range(100)]
            assert sum(threads.map(lambda i: executor.submit(abs, -1).result(), range(400))) == 400
            followers = queue.Queue()
            executor.submit(int).add_done_callback(
                lambda _: followers.put(executor.submit(str, "next")))
            assert followers.get().result() == "next" """)


def test_calls_that_are_left_run_before_the_exit(anywhere):
    assert anywhere('vagus.Executor().submit(print, "late")').stdout == "late\n"


def test_an_executor_in_a_job_uses_its_slots(python, user):
    _, script = python.command("""
        with vagus.Executor() as executor:
            calls = [executor.submit(held, f"on{i}") for i in range(4)]
            until(lambda: executor.workers == 4)
            open("go", "w").close()
        print(*sorted(call.result() for call in calls))""")
    variables = " ".join(f"{name}='{value}'" for name, value in python.options["env"].items()
                         if name.startswith(("PYTHON", "LD_PRELOAD", "LSAN")))
    job = user.submit("--wait", "-n", 4, f"{variables} /usr/bin/python3 {script}")
    assert user.lines("logs", job) == ["a a b b"]


def test_calls_that_wait_for_each_other_reach_a_slow_worker_too(cgroup, python, cluster):
    cluster.start_worker("slow", cgroup=cgroup(cores=0.25))
    assert python("""
        with vagus.Executor(5) as executor:
            calls = [executor.submit(held, f"on{i}") for i in range(5)]
            until(lambda: all(os.path.exists(f"on{i}") for i in range(5)))
            open("go", "w").close()
        print(*sorted(call.result() for call in calls))""").stdout == "a a b b slow\n"
