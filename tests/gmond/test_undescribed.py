"""A deaf gmond of Ganglia's that started before its receivers, and so never describes anything."""
import re

import pytest

from harness.gmetad import Gmetad
from harness.gmond import LOOPBACK, Gmond, debian_configuration, group, stock_modules
from harness.waiting import wait_for

OFF_IN_DEBIAN = "cpu_intr", "cpu_sintr", "cpu_steal", "mem_sreclaimable", "mtu", "sys_clock"


class Site:
    def __init__(self, local, ear, folder):
        own = f'modules {{ module {{ name = fs_module path = "{stock_modules()}/modfs.so" }} }}'
        text = re.sub(r"(udp_\w+|tcp_accept)_channel \{.*?\}", "", debian_configuration(),
                      flags=re.S) + own + group("fs_used_bytes_root", *OFF_IN_DEBIAN)
        self.text = re.sub(r"(collect_every|time_threshold) = [\d.]+", r"\1 = 1", text) \
            .replace("setuid = yes", "setuid = no").replace("deaf = no", "deaf = yes") \
            + "".join(f"udp_send_channel {{ host = 127.0.0.1 port = {port} }}"
                      for port in (8649, 8700)) + ear.channel
        self.local = local
        self.start_stock()
        ear.until("fs_used_bytes_root", 2)
        self.gmond = Gmond(local, LOOPBACK)
        self.gmetad = Gmetad(local, folder, 'listen "c" 1 127.0.0.1:8700')

    def start_stock(self):
        self.stock = Gmond(self.local, self.text, stock=True, bare=True, port=None)

    def restart_stock(self):
        self.stock.daemon.stop(9)
        self.start_stock()


@pytest.fixture
def site(local, ear, tmp_path):
    return Site(local, ear, tmp_path)


def test_the_standard_metrics_are_known_until_their_metadata_comes(site):
    assumed = wait_for(lambda: len(found := site.gmond.metrics()) == 39 and found, "all of them")
    wait_for(lambda: {"cpu_num", "load_one"} < set(site.gmetad.sums("c")), "gmetad's sums")

    site.restart_stock()
    site.gmond.wait_for("fs_used_bytes_root")
    wait_for(lambda: "ASSUMED" not in str(site.gmond.metrics()), "the real metadata")
    real = site.gmond.metrics()
    for name in set(assumed) - {""}:
        assert assumed[name]["ASSUMED"] == ["yes"]
        for key in "TYPE", "UNITS", "SLOPE", "TMAX", "DMAX", "GROUP":
            assert assumed[name][key] == real[name][key], name
    wait_for(lambda: b"ASSUMED" not in site.gmetad.ask("/"), "the same in gmetad")


@pytest.mark.slow
def test_the_others_are_reported_with_the_way_out(site):
    problem = wait_for(lambda: site.gmetad.problem("no metadata has come"), "the report", 120)
    assert '"fs_used_bytes_root" from localhost are dropped' in problem
    site.gmond.daemon.wait_for_log("set send_metadata_interval")

    site.restart_stock()
    wait_for(lambda: not site.gmetad.problem("metadata"), "the problem to end")
    site.gmond.daemon.wait_for_log("no more values are dropped")
