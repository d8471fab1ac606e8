"""Labels from users, Prometheus text and its files, and counters with fractions."""
import os
import time

import pytest

from harness.gmetad import Gmetad
from harness.gmond import PORT, Gmond
from harness.paths import SOURCE
from harness.waiting import wait_for

EXPORTED = """\
# TYPE node_cpu_seconds_total counter
node_cpu_seconds_total{cpu="0",mode="idle"} 12.25
node_filesystem_avail_bytes{device="/dev/sda1",fstype="ext4",mountpoint="/"} 5e+09
node_filesystem_avail_bytes{device="tmpfs",fstype="tmpfs",mountpoint="/run"} 1e+06
node_load1 0.5
go_goroutines 8
"""
C_PLUGIN = """
#include <vagus/plugin.h>
static int collect(struct vagus_plugin_host *host)
{
    struct vagus_label labels[] = {{"gpu", "0"}, {"model", "A \\"1\\", {x}"}};
    vagus_report(host, &(struct vagus_metric){"heat", 61, .labels = labels, .label_count = 1});
    vagus_report(host, &(struct vagus_metric){"own", 62, .labels = labels, .label_count = 2,
                                              .family = "heat"});
    return 0;
}
VAGUS_PLUGIN(.collect = collect);
"""


def section(path, more=""):
    return f'plugin {{ name = p path = "{path}" collect_every = 0.1 {more} }}\n'


def labels(metric):
    return metric["FAMILY"][0], {key[6:]: value[0] for key, value in metric.items()
                                 if key.startswith("LABEL_")}


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


@pytest.fixture
def trial(local):
    def run(*words):
        result = local.run("vagus", "plugin", "test", *words, check=False)
        return dict(line.split()[:2] for line in result.stdout.splitlines()), result.stderr
    return run


def test_a_c_plugin_sets_labels(local, start, write, tmp_path):
    local.run("cc", "-shared", "-fPIC", f"-I{SOURCE}/include", "-o", tmp_path / "c.so",
              write("c.c", C_PLUGIN))
    gmond = start(section(tmp_path / "c.so"))
    assert labels(gmond.wait_for("heat_gpu_0", "61")) == ("heat", {"gpu": "0"})
    assert labels(gmond.wait_for("own", "62")) == ("heat", {"gpu": "0", "model": "A '1', {x}"})


@pytest.mark.parametrize("stock", [False, True])
def test_gmetric_sets_labels(local, start, stock):
    gmond = start(stock=stock)
    send = ["gmetric", "-c", gmond.path, "-t", "double", "-v", "3"]
    local.run(*send, "-n", "queued", "-L", "queue=long", "--label", "user=a=b")
    local.run(*send, "-n", "short_jobs", "-F", "queued", "-L", "queue=short")
    assert labels(gmond.wait_for("queued_queue_long_user_a_b", "3")) == \
        ("queued", {"queue": "long", "user": "a=b"})
    assert labels(gmond.wait_for("short_jobs", "3")) == ("queued", {"queue": "short"})
    for bad, cause in (["-L", "long"], "KEY=VALUE"), (["-La=b"] * 17, "over 16"):
        assert cause in local.run(*send, "-n", "queued", *bad, check=False).stderr


def test_prometheus_text_does_not_spoil_the_xml_of_stock(local, start, write):
    stock = start(stock=True)
    path = write("p.prom", '# HELP hits Of "<a>" & more.\nhits{url="/?a=\\"1\\"&b<"} 1\n')
    Gmond(local, "udp_send_channel { host = 127.0.0.1 }" + section(path), port=None)
    hits = stock.wait_for("hits_url___a__1__b_", "1")
    assert (hits["LABEL_url"], hits["DESC"]) == (["/?a='1'_b_"], ["Of '_a>' _ more."])


def test_rules_keep_drop_and_rename(start, write, trial):
    path = write("p.prom", EXPORTED)
    gmond = start(section(path, """
        keep = {"node_*"}
        drop = {'node_filesystem_*{fstype="tmp*"}', node_load1}
        rename "node_cpu_seconds_total" { to = "core_seconds" }
        rename "node_*" { to = "*" }
        rename_label "mountpoint" { to = "mount" }
        drop_labels = {"device", "fs*"}"""))
    gmond.wait_for("plugin_p_health", "1")
    names = {"core_seconds_cpu_0_mode_idle", "filesystem_avail_bytes_mount__"}
    assert set(gmond.metrics()) == names | {"", "plugin_p_health"}
    free = gmond.wait_for("filesystem_avail_bytes_mount__", "5000000000")
    assert labels(free) == ("filesystem_avail_bytes", {"mount": "/"})
    assert free["TITLE"] == ["filesystem_avail_bytes{mount='/'}"]
    assert gmond.wait_for("core_seconds_cpu_0_mode_idle")["SLOPE"] == "positive"
    assert set(trial("--conf", gmond.path, path)[0]) == names


@pytest.mark.parametrize("rule, cause", [
    ("keep = {'a{1=b}'}", "plugin: keep: "), ("drop = {'sum(a)'}", "can only choose"),
    ("rename a {}", "needs `to`"), ("rename 'a*' { to = b }", "both may end in *"),
    ("rename_label a { to = 'b c' }", "a word of letters")])
def test_a_bad_rule_is_refused(local, write, rule, cause):
    result = local.run("gmond", "--check", "-c", write("g.conf", section("p", rule)), check=False)
    assert result.returncode == 1 and "g.conf:1: " in result.stderr and cause in result.stderr


def test_a_folder_of_textfiles_is_followed(start, write, tmp_path):
    gmond = start(section(tmp_path / "text"))
    gmond.daemon.wait_for_log("cannot use")
    write("text/a.prom.123", "draft 1\n")
    write("text/a.prom", EXPORTED, 0o666)
    assert labels(gmond.wait_for("node_cpu_seconds_total_cpu_0_mode_idle")) == \
        ("node_cpu_seconds_total", {"cpu": "0", "mode": "idle"})
    age(write("text/b.prom", "backups 2\n"), 7200)
    gmond.wait_for("backups", "2")
    wait_for(lambda: 7200 <= float(gmond.wait_for("textfile_age_file_b.prom")["VAL"]) < 7300,
             "its age")
    gmond.wait_for("plugin_p_health", "1")

    write(gmond.plugins / "role.prom", 'role{is="login"} 1\n')
    gmond.wait_for("role_is_login", "1")
    assert "draft" not in gmond.metrics()


def test_a_textfile_that_is_cut_stale_or_bad_costs_only_itself(write, trial, tmp_path):
    write("text/good.prom", "good 1\n")
    write("text/empty.prom", "")
    cut = write("text/cut.prom", "whole 1234\ncut 12")
    age(cut, -3600)
    shown, errors = trial(tmp_path / "text")
    assert (shown["whole"], shown["good"], errors) == ("1234", "1", "") and "cut" not in shown

    age(cut, 60)
    age(write("text/old.prom", "old 1\n"), 7200)
    write("text/bad.prom", "# TYPE good counter\nfine 1\nworse one\n")
    os.mkfifo(tmp_path / "text/pipe.prom")
    shown, errors = trial(tmp_path / "text", "max_age=1h")
    assert {name for name in shown if "textfile_age" not in name} == {"fine", "whole", "good"}
    assert float(shown["textfile_age_file_old.prom"]) >= 7200
    for cause in ["cut.prom is left out: it has no line break", "old.prom is left out: it is older",
                  'bad.prom:3: "one" is no number', "pipe.prom is no plain file"]:
        assert cause in errors


def test_a_fraction_reaches_our_gmetad_and_stock_still_stores_the_counter(local, start, write,
                                                                          trial, tmp_path):
    path = write("p.prom", EXPORTED)
    name = "node_cpu_seconds_total_cpu_0_mode_idle"
    gmond = start(section(path) + "udp_send_channel { host = 127.0.0.1 port = 8700 }"
                  "cluster { name = c } globals { send_metadata_interval = 1 }")
    assert gmond.wait_for(name, "12")["EXACT"] == trial(path)[0][name] == "12.25"

    polls = f'data_source "c" 1 127.0.0.1:{PORT}'
    stock = Gmetad(local, tmp_path / "stock", polls, stock=True)
    for number, line in enumerate([polls, 'listen "c" 127.0.0.1:8700']):
        ours = Gmetad(local, tmp_path / f"ours{number}", line)
        metric = wait_for(lambda: ours.grid().findall(f".//METRIC[@NAME='{name}']"), line)[0]
        assert (metric.get("VAL"), metric.get("EXACT")) == ("12", "12.25")
    archive = stock.rrds / f"c/localhost/{name}.rrd"
    wait_for(lambda: archive.exists() and 'last_ds = "12"' in
             local.run("rrdtool", "info", archive, check=False).stdout, "stock to store it")
