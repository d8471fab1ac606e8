"""When collection groups send, and under what names."""
import shutil
from pathlib import Path

import pytest

from harness.gmond import Gmond, group

METADATA = 128
TICK = group("heartbeat")


@pytest.fixture
def proc(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("fixtures") / "host/proc", tmp_path / "p"))


def set_load(proc, load):
    with open(proc / "loadavg", "r+") as kept_open_by_gmond:
        kept_open_by_gmond.write(f"{load:.2f}")


def values(heard, name):
    return [round(datagram.value, 2) for datagram in heard
            if datagram.name == name and datagram.kind != METADATA]


def sender(local, ear, proc, text):
    return Gmond(local, f'globals {{ proc_root = "{proc}" }}' + ear.channel + text, port=None)


def test_a_group_is_sent_when_a_value_has_drifted_past_its_threshold(local, ear, proc):
    sender(local, ear, proc, TICK + "collection_group { collect_every = 0.1 time_threshold = 999\n"
           'metric { name = load_one value_threshold = "1.0" } metric { name = load_five } }')
    assert values(ear.until("load_five"), "load_one") == [1.25]
    set_load(proc, 1.95)
    assert values(ear.until("heartbeat", 4), "load_one") == []
    set_load(proc, 2.35)
    heard = ear.until("load_five")
    assert values(heard, "load_one") == [2.35] and values(heard, "load_five") == [0.5]
    assert METADATA not in [datagram.kind for datagram in heard]


def test_what_is_collected_once_is_sent_again_unchanged(local, ear, proc):
    sender(local, ear, proc, "collection_group { collect_once = yes time_threshold = 0.1\n"
           "metric { name = load_one } }")
    ear.until("load_one")
    set_load(proc, 9)
    assert values(ear.until("load_one", 4), "load_one") == [1.25] * 4


def test_the_default_groups_are_quiet_until_the_load_changes(local, ear, proc):
    sender(local, ear, proc, "globals { default_metrics = yes }")
    ear.until("heartbeat", 2)
    assert [datagram.name for datagram in ear.until("heartbeat")] == ["heartbeat"]
    set_load(proc, 5)
    assert values(ear.until("load_one"), "load_one") == [5]


def test_send_metadata_interval_repeats_everything(local, ear, proc):
    sender(local, ear, proc, "globals { send_metadata_interval = 1 }"
           + group("cpu_num", every=999, threshold=999))
    assert [datagram.kind for datagram in ear.until("cpu_num", 2)] == [METADATA, 129] * 2


@pytest.mark.parametrize("every", [0.1, 1.5], ids=["fresh", "stale"])
def test_a_counter_is_repeated_too(local, ear, proc, every):
    sender(local, ear, proc, "globals { send_metadata_interval = 1 }"
           + group("gmond_dropped_denied", every=every, threshold=999))
    assert [datagram.kind for datagram in ear.until("gmond_dropped_denied", 2)] == \
        [METADATA, 132] * 2


def test_name_match_fills_in_the_title(start):
    gmond = start('collection_group { metric { name_match = "^load_(f)(x)?([a-z]+)$"\n'
                  'title = "Load \\\\3 \\\\2\\\\1\\\\7" } }')
    assert gmond.wait_for("load_five")["TITLE"] == ["Load ive f"]
    assert gmond.wait_for("load_fifteen")["TITLE"] == ["Load ifteen f"]
    assert "load_one" not in gmond.metrics()


def test_an_unknown_or_disabled_metric_is_named_and_the_rest_go_on(start):
    gmond = start("modules { module { name = mem_module enabled = no }\n"
                  'module { name = load_module path = "/usr/lib64/ganglia/modload.so" } }\n'
                  + group("mem_free", "load_one"))
    gmond.wait_for("load_one")
    gmond.daemon.wait_for_log('no module has the metric "mem_free"')
    assert "mem_free" not in gmond.metrics()


def test_identity_settings_show_in_the_xml(start):
    gmond = start('globals { override_hostname = "n&1" override_ip = 10.9.9.9 tags = "a,b"\n'
                  "gexec = yes allow_extra_data = no host_dmax = 77 }\n"
                  'host { location = "1,2,3" } cluster { name = "<c>" owner = me }'
                  + group("heartbeat", "location", "gexec", threshold=3))
    assert "GROUP" not in gmond.wait_for("gexec", "ON", host="n&1")
    host = gmond.metrics("n&1")[""]
    assert [host[key] for key in ("IP", "TAGS", "LOCATION", "TMAX", "DMAX")] == \
        ["10.9.9.9", "a,b", "1,2,3", "3", "77"]
    assert int(host["GMOND_STARTED"]) > 1e9 and set(gmond.metrics("n&1")) == {"", "gexec"}
    assert b'<CLUSTER NAME="&lt;c&gt;"' in gmond.xml() and b'OWNER="me"' in gmond.xml()
