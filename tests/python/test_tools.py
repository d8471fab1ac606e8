"""Jobs and metrics, joblib, the manual's examples, and pip."""
import os
import re
import signal

import pytest

from conftest import Python
from harness.cluster import Cluster
from harness.paths import SOURCE
from harness.peers import ENGINES
from harness.python import PYTHON
from harness.waiting import wait_for

EXAMPLES = [example for page in ("docs/python.md", "README.md")
            for example in re.findall(r"```python\n(.*?)```", (SOURCE / page).read_text(), re.S)]


@pytest.fixture
def monitored(local, tmp_path):
    cluster = Cluster(local).up("--slots", 2, "--http-port", 8700)
    cluster.wait_for_metrics()
    return Python(local, tmp_path, cluster.environment)


def test_jobs(python):
    python("""
        with vagus.Cluster() as cluster:
            assert [node["name"] for node in cluster.nodes()] == ["a", "b"]
            gate = cluster.submit("until [ -e go ]; do sleep 0.05; done", name="gate")
            job = cluster.submit(["printf", "%s", "a $b {}"], after=gate, nodes="b", gpus=1)
            try:
                job.wait(0.1)
                assert False
            except TimeoutError:
                assert [each["id"] for each in cluster.jobs()] == [job.id, gate.id]
            open("go", "w").close()
            assert job.wait() == "done" and cluster.job(job.id).output() == b"a $b {}"
            assert job.details()["attempts"][0]["node"] == "b"

            many = cluster.submit("echo {} >&2; exit {}", [0, 3], no_rerun=True)
            assert many.wait() == "failed" and sorted(many.errors().split()) == [b"0", b"3"]
            held = cluster.submit("true", hold=True)
            held.cancel()
            assert held.wait() == "cancelled"
            assert len(list(cluster.jobs(ended=True, name="gate"))) == 1
            for call in lambda: cluster.submit("true", cpus=9), cluster.job(999).wait:
                try:
                    call()
                    assert False
                except vagus.Error as error:
                    assert "no node" in str(error) or "no job 999" in str(error)""")


def test_a_metric_s_history_and_the_manual(monitored):
    monitored("""
        import math, numpy
        # curl may hang at its start with ASan's runtime preloaded.
        metrics = "env -u LD_PRELOAD curl -s localhost:8700/api/v1/metrics"
        cluster = vagus.Cluster()
        until(lambda: "cpu_num" in os.popen(metrics).read())
        until(lambda: os.cpu_count() in cluster.history("cpu_num", "n", range="1m").values)
        times, values, units = cluster.history("cpu_num", "n", range="hour")
        assert len(times) == len(values) and math.isnan(values[0]) and units == "CPUs"
        assert len(set(numpy.diff(times))) == 1 and abs(times[-1] - time.time()) < 120
        try:
            cluster.history("cpu_num", "nobody")
            assert False
        except vagus.Error as error:
            assert "nobody" in str(error)""")
    assert len(EXAMPLES) >= 4
    for example in EXAMPLES:
        monitored(example)


@pytest.mark.parametrize("joblib", ["Debian's", pytest.param("newest", marks=pytest.mark.slow)])
def test_joblib_reports_each_fate(real_root, python, cluster, user, joblib):
    if joblib == "newest" and not list(ENGINES.glob("lib/python3.*/site-packages/joblib")):
        pytest.skip("needs `scripts/fetch-engines python-peers`")
    _, script = python.command("""
        import joblib, vagus.joblib
        def fate(name):
            if name == "fails": raise ValueError(name)
            if name == "hungry": return len(b"x" * 600_000_000)
            return held(name, f"go-{name}") if name in ("cancelled", "lost") else name
        for name in "fine", "fails", "hungry", "cancelled", "lost":
            try:
                with joblib.parallel_backend("vagus", mem="250M"):
                    assert joblib.effective_n_jobs(-1) == 4
                    outcome = joblib.Parallel()(map(joblib.delayed(fate), ["other", name]))
            except Exception as error:
                outcome = repr(error)
            print(name, outcome, flush=True)""")
    interpreter = ENGINES / "bin/python" if joblib == "newest" else PYTHON
    program = cluster.host.start(interpreter, script, **python.options)
    user.read_line("cancelled")
    user("cancel", "--all")
    lost = user.read_line("lost")[0]
    cluster.workers[lost].stop(signal.SIGKILL)
    wait_for(lambda: user.read_line("lost")[0] != lost, "it to run again")
    user.open("go-lost")
    assert program.wait(60) == 0, program.log
    for line in ["fine ['other', 'fine']", "fails ValueError('fails')", "out of memory",
                 "cancelled by root", f"lost ['other', '{'b' if lost == 'a' else 'a'}']"]:
        assert line in program.log


def test_scikit_learn_spreads_over_the_nodes(python):
    python("""
        import joblib, vagus.joblib
        from sklearn.datasets import load_iris
        from sklearn.model_selection import cross_validate
        from sklearn.tree import DecisionTreeClassifier
        def score(model, x, y):
            node = os.environ["VAGUS_NODE"]
            open(node, "w").close()
            until(lambda: os.path.exists("a") and os.path.exists("b"))
            return {"node": ord(node), "right": model.score(x, y)}
        with joblib.parallel_backend("vagus"):
            scores = cross_validate(DecisionTreeClassifier(), *load_iris(return_X_y=True), cv=3,
                                    scoring=score, n_jobs=3)
        assert set(scores["test_node"]) == {97, 98} and scores["test_right"].mean() > 0.8""")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_pip_installs_a_package_that_runs_the_example(local, tmp_path, source):
    clone, venv = tmp_path / "clone", tmp_path / "venv"
    # pip asks for a partial clone, which git fetches from a shallow repository without end.
    local.run("sh", "-ec", """git init -q "$1"; git -C "$0" archive HEAD | tar -xC "$1"; cd "$1"
        git add --all; git -c user.name=test -c user.email=test@localhost commit -qm Copy""",
              SOURCE, clone)
    local.run(PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    pip = [venv / "bin/python", "-m", "pip"]
    offline = ["--no-index", "--no-build-isolation"]
    if source == "wheel":
        local.run(*pip, "wheel", *offline, "--no-deps", clone, timeout=900)
        [wanted] = local.folder.glob("vagus-*-linux_*.whl")
    else:
        wanted = f"git+file://{clone}"
    local.run(*pip, "install", *offline, wanted, timeout=900)
    local.run("rm", "-r", clone)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = local.run(venv / "bin/python", "-c", EXAMPLES[0] + "print(vagus.__file__)",
                       env=environment)
    assert result.stdout.splitlines()[-1].startswith(str(venv))
    assert list(venv.glob("lib/*/site-packages/vagus/py.typed"))
