"""Executables and C plugins: what they send, and that none can hurt the daemon."""
import re
import signal

import pytest

from harness.gmond import Gmond, group
from harness.paths import SOURCE
from harness.processes import live_processes
from harness.waiting import wait_for

C_PLUGIN = """
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <vagus/plugin.h>
static int rounds;
static int collect(struct vagus_plugin_host *host) { %s }
static void stop(struct vagus_plugin_host *host) { fclose(fopen(host->parameter(host, "mark", "/dev/null"), "w")); }
VAGUS_PLUGIN(.collect = collect, .stop = stop);
"""  # noqa: E501


@pytest.fixture
def build(local, write):
    def compile_plugin(body, name="c"):
        source = write(f"{name}.c", C_PLUGIN % body)
        local.run("cc", "-shared", "-fPIC", f"-I{SOURCE}/include", "-o", source.with_suffix(".so"),
                  source)
        return source.with_suffix(".so")
    return compile_plugin


def script(write, body, name="p"):
    return write(name, f"#!/bin/sh\n{body}\n", 0o755)


def section(path, more=""):
    return f'plugin {{ name = p path = "{path}" collect_every = 0.1 {more} }}\n'


def processes(word):
    return [command for command in live_processes().values() if word in command]


def test_a_file_that_is_dropped_in_changed_and_removed(start, write):
    gmond = start("globals { send_metadata_interval = 1 }")
    for other in "README", "x.sh~", "x.c", ".hidden":
        script(write, "echo stray 1", gmond.plugins / other)
    path = write(gmond.plugins / "jobs.sh", "#!/bin/sh\necho queued 5 jobs\n")
    gmond.wait_for("plugin_jobs_health", "0")
    assert "chmod +x" in gmond.daemon.log

    path.chmod(0o755)
    queued = gmond.wait_for("queued", "5")
    assert (queued["UNITS"], queued["GROUP"], queued["DMAX"]) == ("jobs", ["jobs"], "300")
    gmond.wait_for("plugin_jobs_health", "1")
    script(write, "echo queued 6 jobs", path)
    gmond.wait_for("queued", "6")

    path.unlink()
    wait_for(lambda: int(gmond.metrics()["queued"]["TN"]) >= 2, "it to be sent no more")
    assert "stray" not in gmond.metrics()


def test_a_link_in_the_folder_runs_while_it_leads_to_a_file(start, write, tmp_path):
    gmond = start()
    gmond.plugins.mkdir()
    (gmond.plugins / "linked").symlink_to(tmp_path / "later")
    (gmond.plugins / "folder").symlink_to(tmp_path)
    script(write, "echo plain 1", gmond.plugins / "plain")
    gmond.wait_for("plain")
    script(write, "echo linked 1", "later")
    gmond.wait_for("linked")
    assert "plugin_folder_health" not in gmond.metrics() and gmond.daemon.log == ""


def test_a_script_that_gives_way_to_text_of_its_name(start, write):
    gmond = start()
    path = script(write, "echo m 1", gmond.plugins / "m.sh")
    gmond.wait_for("m", "1")
    write(path, "m 2\n").rename(path.with_suffix(".prom"))
    gmond.wait_for("m", "2")


def test_a_mount_that_hangs_costs_only_the_plugins_on_it(start, write, hung_mount):
    far = script(write, "echo far 1", "nfs/far")
    gmond = start(section(far, "timeout = 1"))
    gmond.wait_for("plugin_p_health", "1")
    with hung_mount("nfs"):
        script(write, "echo near 1", gmond.plugins / "near")
        gmond.wait_for("plugin_p_health", "0")
        gmond.wait_for("near", "1")
        gmond.daemon.wait_for_log(f"the plugin {far} does not answer")


@pytest.mark.slow
def test_a_plugin_dir_and_a_module_that_hang_hold_up_no_start(start, write, hung_mount):
    with hung_mount("nfs") as nfs:
        gmond = start(f'globals {{ plugin_dir = "{nfs}" }}' + section(script(write, "echo near 1"))
                      + f'modules {{ module {{ name = m path = "{nfs}/m.so" timeout = 0.1 }} }}')
        gmond.wait_for("near", "1")
        gmond.wait_for("plugin_m_health", "0")
        assert f"plugin_dir {nfs} does not answer" in gmond.daemon.log
        assert gmond.daemon.stop() == 0


def test_only_changes_and_counters_are_sent_each_round(local, ear, write):
    path = script(write, "echo same 1; echo total 5 slope=positive; echo moving $$")
    Gmond(local, ear.channel + section(path), port=None)
    ear.until("plugin_p_health")
    assert [datagram.name for datagram in ear.until("moving", 3)] == ["total", "moving"] * 3


def test_prometheus_text_and_parameters(start, write):
    path = script(write, 'echo "# HELP hits_total Pages."; echo "# TYPE hits_total counter"\n'
                         'echo "hits_total{site=\\"$VAGUS_PARAM_site\\"} 1027 1395066363000"')
    gmond = start(section(path, "param site { value = shop }"))
    hits = gmond.wait_for("hits_total_site_shop", "1027")
    assert (hits["SLOPE"], hits["DESC"], hits["TITLE"]) == \
        ("positive", ["Pages."], ["hits_total{site='shop'}"])


def test_a_bad_line_costs_only_itself(start, write):
    gmond = start(section(script(write, "echo load_one 999; echo what is this; echo good 1"))
                  + group("load_one"))
    gmond.wait_for("good", "1")
    gmond.wait_for("plugin_p_health", "0")
    assert gmond.wait_for("load_one")["TYPE"] == "float"
    assert "plugin p: gmond measures load_one itself" in gmond.daemon.log


FAULTS = {
    "exits": ("echo m 1; echo no disk >&2; exit 3", "exited with status 3, after saying: no disk"),
    "dies": ("kill -SEGV $$", "died of signal 11"),
    "blocks": ("sleep 987 & sleep 987", "longer than its timeout of 1 s"),
    "floods": ("yes m 987", "more than 4 MiB"),
    "floods its errors": ("yes 987 >&2", "more than 4 MiB"),
    "prints bytes": ("head -c 100 /dev/zero", "NUL bytes"),
    "prints nonsense": ("echo '<html>'", 'line 1: "<html>" is no name'),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_plugin_that_fails_is_named_and_tried_again(start, write, tmp_path, fault):
    body, message = FAULTS[fault]
    path = script(write, f"[ -e {tmp_path}/mended ] && exec echo m 2\n{body}")
    gmond = start(section(path, "timeout = 1" if fault == "blocks" else "") + group("load_one"))
    gmond.wait_for("plugin_p_health", "0")
    assert message in gmond.daemon.log and "m" not in gmond.metrics()
    gmond.wait_for("load_one")
    write("mended", "")
    gmond.wait_for("m", "2")
    gmond.wait_for("plugin_p_health", "1")
    wait_for(lambda: not processes(" 987"), "all that it started to end")
    assert gmond.daemon.log.count("\n") == 1


def test_the_pause_doubles_with_each_failure(start, write, tmp_path):
    times = write("times", "")
    start(section(script(write, f"date +%s.%N >>{times}; exit 1")))
    runs = wait_for(lambda: len(found := times.read_text().split()) >= 4 and found, "four runs")
    pauses = [float(later) - float(earlier) for earlier, later in zip(runs, runs[1:])]
    assert all(pause > least for pause, least in zip(pauses, [0.18, 0.38, 0.78]))


def test_a_c_plugin_keeps_its_state_and_is_stopped(start, build, tmp_path):
    path = build('puts("noise 1"); getchar(); if (rounds < 3) rounds++;'
                 'vagus_report(host, &(struct vagus_metric){"rounds", rounds, .group = "g"});'
                 'vagus_report(host, &(struct vagus_metric){"say", .text = "a \\"b\\" \\\\"});'
                 "return 0;")
    gmond = start(section(path, f'param mark {{ value = "{tmp_path}/stopped" }}'))
    assert gmond.wait_for("rounds", "3")["GROUP"] == ["g"]
    assert set(gmond.metrics()) == {"", "rounds", "say", "plugin_p_health"}
    assert gmond.metrics()["say"]["VAL"] == 'a "b" \\'
    with open(f"/proc/{gmond.daemon.pid}/maps") as maps:
        assert not re.search(f"{path}|libapr", maps.read())
    assert gmond.daemon.stop() == 0
    assert (tmp_path / "stopped").exists() and not processes("vagus-plugin-host")


def test_a_c_plugin_is_stopped_though_gmond_ends_in_the_middle_of_its_run(start, build, tmp_path):
    """The run lasts until gmond hangs up on the host."""
    path = build(f'fclose(fopen("{tmp_path}/begun", "w")); struct pollfd open[32] = {{0}};'
                 "for (int i = 0; i < 32; i++) open[i].fd = fcntl(i, F_GETFD) < 0 ? -1 : i;"
                 "poll(open, 32, -1); return 0;")
    gmond = start(section(path, f'timeout = 999 param mark {{ value = "{tmp_path}/stopped" }}'))
    wait_for((tmp_path / "begun").exists, "its run")
    assert gmond.daemon.stop() == 0 and (tmp_path / "stopped").exists()


def test_a_plugin_of_the_first_version_still_runs(local, tmp_path):
    local.run("cc", "-shared", "-fPIC", "-o", tmp_path / "old.so",
              SOURCE / "tests/gmond/fixtures/plugin_version_1.c")
    shown = local.run("vagus", "plugin", "test", tmp_path / "old.so", "say=hello").stdout
    assert [" ".join(line.split()) for line in shown.splitlines()] == [
        'count 7 units="u" type=double slope=positive group="g" title="t"',
        'word "hello" type=string slope=both group="old"']
    assert "nothing would be sent: no word 1" in \
        local.run("vagus", "plugin", "test", tmp_path / "old.so", check=False).stderr


def test_a_c_plugin_that_crashes_starts_afresh(start, build):
    gmond = start(section(build(
        "if (++rounds == 2) abort();"
        'vagus_report(host, &(struct vagus_metric){"pid", getpid()}); return 0;')))
    first = gmond.wait_for("pid")["VAL"]
    wait_for(lambda: gmond.metrics()["pid"]["VAL"] != first, "another process")
    assert "died of signal 6" in gmond.daemon.log


def test_a_c_plugin_that_hangs_does_not_outlive_gmond(start, build, tmp_path):
    gmond = start(section(build(f'fclose(fopen("{tmp_path}/hung", "w")); pause(); return 0;')))
    wait_for((tmp_path / "hung").exists, "it to hang")
    gmond.daemon.stop(signal.SIGKILL)
    wait_for(lambda: not processes("vagus-plugin-host"), "it to end")


def test_plugin_test_shows_what_would_be_sent_and_why_not(local, write, build):
    def trial(*words):
        result = local.run("vagus", "plugin", "test", *words, check=False)
        return result.returncode, " ".join(result.stdout.split()), result.stderr

    assert trial(script(write, "echo m $VAGUS_PARAM_n V"), "n=4") == \
        (0, 'm 4 units="V" type=double slope=both group="p"', "")
    status, shown, errors = trial(script(write, "echo a 1; echo b one; echo a 2; echo cpu_user 1"))
    assert status == 1 and shown.startswith("a 1 ") and "a 2" not in shown
    for cause in 'line 2: "one" is no number', "a twice", "measures cpu_user itself", "3 of its":
        assert cause in errors

    for path, cause in [
        (build('return host->fail(host, "no %s", "card");'), "nothing would be sent: no card"),
        (write("text.so", "text"), "text.so: file too short"),
        (write("bare", "echo m 1\n", 0o755), "needs a first line such as #!/bin/sh"),
        (write("dos", "#!/bin/sh\r\necho m 1\r\n", 0o755), "as on Windows"),
        (write("open", "#!/bin/sh\n", 0o777), "chmod o-w"),
        ("missing", "No such file"),
    ]:
        status, shown, errors = trial(path)
        assert (status, shown) == (1, "") and cause in errors


def test_a_number_beyond_its_type_is_sent_as_plugin_test_shows_it(local, start, write):
    cases = {"gauge": (f"{2**32 + 5} type=uint32", str(2**32 - 1)),
             "total": (f"{2**32 + 5} type=uint32 slope=positive", "5"),
             "small": ("-70000 type=int16", "-32768"),
             "whole": ("1.7 type=int32", "1")}
    path = script(write, "\n".join(f"echo {name} {line}" for name, (line, _) in cases.items()))
    expected = {name: value for name, (_, value) in cases.items()}
    gmond = start(section(path))
    assert {name: gmond.wait_for(name)["VAL"] for name in cases} == expected
    shown = local.run("gmond", "--test-plugin", path).stdout
    assert dict(line.split()[:2] for line in shown.splitlines()) == expected


def test_a_plugin_test_that_is_interrupted_fails(local, write):
    trial = local.start("gmond", "--test-plugin", script(write, "echo up >&2; sleep 987"))
    trial.wait_for_log("says: up")
    assert trial.stop() == 1 and "interrupted" in trial.log


def manual_blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", (SOURCE / "docs/plugins.md").read_text(),
                      re.M | re.S)


def test_the_examples_of_the_manual(local, start, write, tmp_path):
    """Each shell block, in order, with a folder of the test's for the system's."""
    (c_source,), (python_source,) = manual_blocks("c"), manual_blocks("python")
    assert c_source == (SOURCE / "plugins/examples/open_files.c").read_text()
    assert c_source.count("\n") <= 30
    write("open_files.c", c_source)
    write("python_modules/answer.py", python_source)

    for block in manual_blocks("sh"):
        local.run("env", f"CPATH={SOURCE}/include", "sh", "-ec", block.replace("sudo ", "")
                  .replace("/etc/vagus/plugins.d", f"{tmp_path}/plugins.d")
                  .replace("/usr/lib/ganglia", str(tmp_path)), cwd=tmp_path)

    write("textfiles/md.prom", 'node_md_disks{disk="md0",serial_number="7"} 2\nother 1\n')

    # Only now, or a scan might meet a file that is half installed, and log that.
    gmond = start(f'globals {{ plugin_dir = "{tmp_path}/plugins.d" }}'
                  + "".join(manual_blocks("conf")).replace("/usr/lib/ganglia", str(tmp_path))
                  .replace("/var/lib/prometheus/node-exporter", f"{tmp_path}/textfiles"))
    gmond.wait_for("md_disks_device_md0", "2")
    assert gmond.wait_for("uptime")["UNITS"] == "seconds"
    assert float(gmond.wait_for("open_files")["VAL"]) > 0
    gmond.wait_for("answer", "42")
    assert gmond.daemon.log == ""
