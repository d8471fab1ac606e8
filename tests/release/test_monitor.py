"""The release's archives, plugins and whole nodes, under the present daemons."""
import os
import signal
import time

import pytest

from harness.cluster import Cluster
from harness.firewall import add_rule
from harness.gmetad import Gmetad, Source, cluster_xml, host_xml, metric_xml, rows
from harness.gmond import LOOPBACK, Gmond
from harness.release import RELEASE
from harness.user import User
from harness.waiting import wait_for

RELEASED_FIRST = ["env", f"PATH={RELEASE}/bin:{os.environ['PATH']}"]


def test_rrds_and_the_samples_in_their_journal_go_on(local, tmp_path):
    past = int(time.time()) // 60 * 60 - 300
    source = Source(lambda n: cluster_xml("c", past + n, [host_xml(
        "h", metric_xml("level", n), metric_xml("a/b", n),
        metric_xml("total", 10 * n, slope="positive"))]))
    lines = [f'data_source "c" 1 {source.endpoint}', "max_write_delay 600"]
    gmetad = Gmetad(local, tmp_path, *lines, entrance=RELEASED_FIRST)
    assert os.readlink(f"/proc/{gmetad.daemon.pid}/exe") == f"{RELEASE}/bin/gmetad"
    source.wait_for_poll(3)
    assert gmetad.daemon.stop() == 0
    synced = {path: path.read_bytes() for path in gmetad.rrds.glob("**/*.rrd")}

    gmetad.start()
    journalled = source.polls + 1
    source.wait_for_poll(journalled + 3)  # a sample is durable within 2 s
    gmetad.daemon.stop(signal.SIGKILL)
    for path, content in synced.items():  # as a power loss would leave them
        path.write_bytes(content)
    assert past + journalled not in rows(gmetad.rrds / "c/h/level.rrd", past, past + 60)

    gmetad = Gmetad(local, tmp_path, *lines)
    new = source.polls + 1
    source.wait_for_poll(new + 1)
    gmetad.flush()
    source.close()
    polls = [1, 2, journalled, new]
    for name in "h/level", "h/__Escaped__/a%2Fb", "__SummaryInfo__/level":
        stored = rows(gmetad.rrds / f"c/{name}.rrd", past, past + new)
        assert [stored.get(past + poll) for poll in polls] == polls, name
    rates = rows(gmetad.rrds / "c/h/total.rrd", past, past + new)
    assert [rates.get(past + poll) for poll in polls[1:]] == [10] * 3


def test_the_folder_of_vagus_up_goes_on(released, present, tmp_path):
    def loads():
        present.vagus("flush")
        found = list(present.folder.glob("**/n/load_one.rrd"))
        return found and rows(*found, began, int(time.time()))

    began = int(time.time())
    released.up("--step", 1)
    User(released, tmp_path)("run", "echo", ":::", "kept")
    key = released.vagus("key", "far").stdout
    before = wait_for(loads, "a sample")
    assert released.supervisor.stop() == 0

    present.up("--step", 1)
    stopped = int(time.time())
    user = User(present, tmp_path)
    assert user.lines("attach", 1) == ["kept"]
    assert user.lines("run", "echo $VAGUS_JOB #", ":::", 1) == ["2"]
    assert present.vagus("key", "far").stdout == key
    wait_for(lambda: max(loads()) > stopped, "a new sample")
    assert before.items() <= loads().items()


@pytest.mark.parametrize("way", ["direct", "tunnelled"])
def test_a_released_node_joins_with_its_metrics(network, tmp_path, way):
    cluster = Cluster(network.add("head")).up("--nodes", 0, "--step", 1)
    if way == "tunnelled":
        add_rule(cluster.host, "udp dport 8656 drop")
    cluster.using(RELEASE / "bin").join("far", network.add("far"))
    cluster.wait_for_node("far", lambda far: far["metrics"] == way, f"to have {way} metrics")
    assert User(cluster, tmp_path).lines("run", "--require", "cpu_num>0", "echo $VAGUS_NODE #",
                                         ":::", 1) == ["far"]


def test_compiled_plugins_load(local, tmp_path):
    (tmp_path / "file-nr").write_text("1234 0 9999\n")
    chip = tmp_path / "sys/class/hwmon/hwmon0"
    chip.mkdir(parents=True)
    for name, value in dict(name="coretemp", temp1_label="Package id 0", temp1_input=51000).items():
        (chip / name).write_text(f"{value}\n")
    gmond = Gmond(local, LOOPBACK + f"""
        plugin {{ name = files  path = "{RELEASE}/examples/plugins/open_files.so"
                  param path {{ value = "{tmp_path}/file-nr" }} }}
        plugin {{ name = heat  path = "{RELEASE}/lib/vagus/plugins/sensors.so"
                  param sys_root {{ value = "{tmp_path}/sys" }} }}""")
    assert float(gmond.wait_for("cpu_temp")["VAL"]) == 51
    files = gmond.wait_for("open_files")
    assert (float(files["VAL"]), files["UNITS"]) == (1234, "files")
