"""Ganglia's C and Python modules, unchanged."""
import os
import signal

import pytest

from harness.gmond import LOOPBACK, Gmond, group, stock_modules
from harness.peers import PEERS, PYTHON2
from harness.processes import live_processes
from harness.waiting import wait_for

PYTHON_MODULE = """
import threading, time
import ganglia
print("chatter 1")
calls = {}

def read(name):
    calls[name] = calls.get(name, 0) + 1
    return {"py_text": 'say "hi"', "py_limit": limit, "py_slow_calls": calls.get("py_slow", 0),
            "py_ratio": 1.0 / 3, "far:switch1": 1, "far:switch2": 2, "py_slow": 0,
            "load_one": -1}[name]

def metric_init(params):
    global limit
    limit = params["Limit"]
    threading.Thread(target=time.sleep, args=[999]).start()
    usual = {"call_back": read, "time_max": 90, "value_type": "uint", "units": "N", "slope": "both",
             "format": "%u", "description": "A test", "groups": "one, two"}
    return [dict(usual, name="load_one"), dict(usual, name="py_limit", rack="r7"),
            dict(usual, name="py_text", value_type="string", format="%s"),
            dict(usual, name="py_ratio", value_type="float", format="%.2f"),
            dict(usual, name="py_slow"), dict(usual, name="py_slow_calls"),
            dict(usual, name="py_broken"),
            dict(usual, name="far:switch1", spoof_host="10.0.0.1:switch1", spoof_name="ports"),
            dict(usual, name="far:switch2", spoof_host="10.0.0.2:switch2", spoof_name="ports")]

def metric_cleanup():
    open(__file__ + ".cleaned", "w").close()
"""


def debian_samples():
    text = "".join(path.read_text() for path in sorted((PEERS / "etc/ganglia/conf.d").iterdir()))
    return text.replace('"/usr/lib/', f'"{PEERS}/usr/lib/') \
        .replace("collect_every = 10", "collect_every = 1") \
        .replace("threshold = 30", "threshold = 1")


def test_debians_modules_give_what_they_give_in_stock(local, start):
    stock = Gmond(local, (LOOPBACK + debian_samples()).replace("8649", "8700"), stock=True,
                  port=8700)
    ours = start(debian_samples())
    for name in "fs_capacity_bytes_root", "io_reads", "multicpu_idle0":
        stock.wait_for(name)
    theirs = stock.metrics()
    mine = wait_for(lambda: set(theirs) <= set(found := ours.metrics()) and found, "the same")
    for name in set(theirs) - {""}:
        for key in "TYPE", "UNITS", "TMAX", "SLOPE", "GROUP", "DESC", "TITLE":
            is_ours = key == "DESC" and name.startswith("multicpu_")  # which is built in
            assert is_ours or mine[name][key] == theirs[name][key], name
    assert mine["fs_capacity_bytes_root"]["VAL"] == theirs["fs_capacity_bytes_root"]["VAL"]
    for name in "fs", "io":
        assert mine[f"plugin_{name}_module_health"]["VAL"] == "1"
    assert ours.daemon.log == ""
    assert "multicpu_idle0 \t" in local.run("gmond", "-m", "-c", ours.path).stdout


def test_a_name_that_no_metric_has_stands_for_all_that_begin_with_it(local, start):
    text = (f'modules {{ module {{ name = multicpu_module path = "{stock_modules()}/modmulticpu.so"'
            f'}} module {{ name = load_module path = "{stock_modules()}/modload.so" }} }}'
            + group("MultiCPU_idle", "load_f", every=1, threshold=1))
    stock = Gmond(local, (LOOPBACK + text).replace("8649", "8700"), stock=True, port=8700)
    ours = start(text)
    wanted = {"", "load_five", "load_fifteen",
              *(f"multicpu_idle{number}" for number in range(os.cpu_count()))}
    wait_for(lambda: set(stock.metrics()) == wanted, "stock to send them")
    wait_for(lambda: set(ours.metrics()) == wanted, "the same")


def test_a_name_stands_for_no_others_once_a_module_has_it(local, ear, write, tmp_path):
    write("python/late.py", "def metric_init(params):\n"
          "    return [dict(name=name, call_back=len) for name in ('load_average', 'load')]")
    Gmond(local, ear.channel + python_section(tmp_path, "late") + group("load"), port=None)
    ear.until("load")
    assert {datagram.name for datagram in ear.until("load", 3)} == {"load"}


def test_a_module_that_is_killed_comes_back(start):
    gmond = start(f'globals {{ module_dir = "{stock_modules()}" }}'
                  'modules { module { name = "fs_module" path = "modfs.so" } }'
                  + group("fs_used_bytes_root"))
    gmond.wait_for("fs_used_bytes_root")

    def hosts():
        return {pid for pid, command in live_processes().items() if "vagus-module-host" in command}

    (pid,) = hosts()
    os.kill(pid, signal.SIGKILL)
    gmond.daemon.wait_for_log("plugin fs_module: it died of signal 9")
    wait_for(lambda: hosts() - {pid}, "another process")
    gmond.wait_for("plugin_fs_module_health", "1")
    wait_for(lambda: gmond.metrics()["fs_used_bytes_root"]["TN"] == "0", "fresh values")


def python_section(tmp_path, name, more=""):
    return ('modules { module { name = "python_module" path = "/usr/lib64/ganglia/modpython.so"\n'
            f'params = "{tmp_path}/python" }} }}\n'
            f'modules {{ module {{ name = "{name}" language = "python" {more} }} }}\n')


needs_python2 = pytest.mark.skipif(not PYTHON2.exists(), reason="scripts/fetch-engines has not "
                                   "installed Python 2.7, for which it needs micromamba")


@pytest.mark.parametrize("python", ["python3", pytest.param(PYTHON2, marks=needs_python2)],
                         ids=["3", "2"])
def test_a_python_module_with_its_pyconf(start, write, tmp_path, python):
    write("python/site_stats.py", PYTHON_MODULE)
    write("conf.d/site_stats.pyconf",
          python_section(tmp_path, "site_stats", "param Limit { value = 600 }")
          + group("py_slow", every=999)
          + group("py_limit", "py_text", "py_ratio", "py_broken", "far", "load_one",
                  "py_slow_calls"))
    gmond = start(f"include ('{tmp_path}/conf.d/*.pyconf')\n"
                  f"globals {{ python_interpreter = '{python}' }}")
    limit = gmond.wait_for("py_limit", "600")
    assert [limit[key] for key in ("TYPE", "UNITS", "TMAX", "GROUP", "DESC", "rack")] == \
        ["uint32", "N", "90", ["two", "one"], ["A test"], ["r7"]]
    gmond.wait_for("py_text", 'say "hi"')
    gmond.wait_for("py_ratio", "0.33")
    gmond.wait_for("ports", "1", host="switch1")
    gmond.wait_for("ports", "2", host="switch2")

    gmond.wait_for("plugin_site_stats_health", "0")
    assert "py_broken: " in gmond.daemon.log and "KeyError" in gmond.daemon.log
    assert gmond.wait_for("load_one")["TYPE"] == "float"
    assert gmond.wait_for("py_slow_calls")["VAL"] == "1" and "chatter" not in gmond.metrics()
    assert gmond.daemon.stop() == 0 and (tmp_path / "python/site_stats.py.cleaned").exists()


OLD_MODULE = """# coding: utf-8
import json, urllib2
def metric_init(params):
    return [None, {"Name": u"caf\\xe9", "call_back": lambda name: 2L ** 40, "value_type": "double",
                   "format": "%.0f", "units": "°C", "time_max": "soon"},
            {"name": "city", "value_type": "string", "call_back": lambda name: params["City"]}]
"""


@needs_python2
def test_a_module_has_an_interpreter_of_its_own(local, start, write, tmp_path):
    path = write("python/old.py", OLD_MODULE)
    write("python/json.py", "raise SystemExit('a neighbour hides no library')")
    write("python/new.py", "def metric_init(_): return dict(name=f'new{3}', call_back=len)")
    gmond = start(python_section(tmp_path, "new") + group("new3", "city") + python_section(
        tmp_path, "old", f"interpreter = '{PYTHON2}' param City {{ value = 'Zürich' }}"))
    gmond.wait_for("new3", "4")
    gmond.wait_for("city", "Zürich".encode().decode("latin-1"))
    shown = local.run("vagus", "plugin", "test", "--conf", gmond.path, "--module", "old", path)
    assert " ".join(shown.stdout.split()).startswith(f'café {2**40} units="°C" type=double')


@pytest.mark.parametrize("text, setting, cause", [
    ("import urllib2", "python3", "'urllib2'; if it is written for Python 2, set interpreter"),
    ("{}.has_key(1)", "python3", "m.py:1: AttributeError: 'dict' object has no attribute "
                                 "'has_key'; if it is written for Python 2"),
    ("import absent", "python3", "No module named 'absent'\n"),
    ("print('no card'); raise SystemExit(3)", "python3", "status 3, after saying: no card"),
    ("", "python1", "cannot run python1: No such file")])
def test_the_error_says_what_a_module_lacks(local, write, text, setting, cause):
    conf = write("g.conf", f"globals {{ setuid = no python_interpreter = {setting} }}")
    assert cause in local.run("gmond", "-c", conf, "--test-plugin", "--module", "m",
                              write("m.py", text), check=False).stderr


def test_modules_that_cannot_run_are_named_and_the_rest_go_on(start, write, tmp_path):
    write("python/old.py", "\nprint 'hello'\n")
    write("python/stuck.py", "import time\ndef metric_init(params): time.sleep(999)\n")
    gmond = start(python_section(tmp_path, "old") + python_section(tmp_path, "stuck", "timeout = 1")
                  + 'modules { module { name = gone_module path = "/nonexistent/modgone.so" }\n'
                  f'module {{ name = misnamed path = "{stock_modules()}/modfs.so" }}\n'
                  "module { name = pearl language = perl } }" + group("load_one"))
    gmond.wait_for("load_one")
    for name in "old", "stuck", "gone_module", "misnamed":
        gmond.wait_for(f"plugin_{name}_health", "0")
    for cause in ["old.py:2: ", 'set interpreter = "python2"', "timeout of 1 s",
                  "/nonexistent/modgone.so", "undefined symbol: misnamed", "not perl"]:
        assert cause in gmond.daemon.log


def test_plugin_test_runs_a_module(local):
    path = stock_modules() / "modfs.so"
    assert "fs_capacity_bytes_root " in \
        local.run("vagus", "plugin", "test", "--module", "fs_module", path).stdout
    assert "--module" in local.run("vagus", "plugin", "test", path, check=False).stderr


def test_plugin_test_leaves_out_a_text_that_a_module_does_not_have(local, write):
    path = write("quiet.py", "def metric_init(params):\n"
                 "    return dict(name='word', value_type='string', call_back=lambda name: None)")
    result = local.run("gmond", "--test-plugin", "--module", "quiet", path)
    assert result.stdout == "" and "word has no" in result.stderr
