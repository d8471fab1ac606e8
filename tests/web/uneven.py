"""A site as sites are: uneven hosts, long names, devices, retired hosts, saved views, and a gmetad
that has been restarted. It lies in Los Angeles."""
import json
import os
import subprocess
import time
from unittest import mock

from harness.dashboard import STEP, api, write_archives
from harness.spoof import Metric
from harness.waiting import wait_for
from scene import HISTORY, HISTORY_END

LAB_PORT = 8700
ZONE = "PST8PDT,M3.2.0,M11.1.0"
YEAR_START, YEAR_STEP = 1735718400, 600  # 2025-01-01 there
BIG = ["compute-node-27.hpc.example.edu", "compute-node-28.hpc.example.edu"]
SMALL = [f"compute-{number:03}" for number in range(1, 9)]
GPU_HOSTS = [f"gpu-node{number}" for number in range(10, 18)]
GAP = range(HISTORY_END - 600, HISTORY_END - 300)


def lasting(name, units="", group="", title="", **more):
    """It is not overdue while the tests run."""
    return Metric(name, units, group, title, **{"tmax": 3600, **more})


def device(family, units, key, value):
    return lasting(f"{family}_{value.strip('/') or 'root'}", units, family.split("_")[0],
                   family=family, labels=((key, value),))


INLET = lasting("inlet", "Celsius", "sensors", "Inlet", tmax=1)
SERVED = lasting("served", "bytes", "web", slope="positive")


def basics(cpus, busy, load, release="6.1"):
    return {lasting("cpu_num", "CPUs", "cpu", slope="zero"): cpus,
            lasting("cpu_user", "%", "cpu", "CPU User"): busy,
            lasting("cpu_idle", "%", "cpu"): 100 - busy,
            lasting("load_one", " ", "load"): load,
            lasting("bytes_in", "bytes/sec", "network", "Bytes Received"): 2e6,
            lasting("os_name", type="string", slope="zero"): "Linux",
            lasting("os_release", type="string", slope="zero"): release}


def devices(host):
    values = {device("fs_used", "%", "mount", "/"): 40,
              device("fs_used", "%", "mount", "/boot"): 70,
              device("disk_busy", "%", "device", "sda"): 12,
              device("net_rx_bytes", "bytes/sec", "device", "eth0"): 3e6}
    for gpu in range(4):
        values |= {device("gpu_use", "%", "gpu", str(gpu)): 10 + 25 * gpu,
                   device("gpu_temp", "C", "gpu", str(gpu)): 50 + gpu,
                   device("gpu_failing", "", "gpu", str(gpu)): (host, gpu) == ("gpu-node11", 2)}
    return values


VIEWS = {
    "view_racks.json": {"view_name": "racks", "view_type": "standard", "items": [
        {"aggregate_graph": "true", "host_regex": [{"regex": "^rack-"}], "graph_type": "stack",
         "metric_regex": [{"regex": "^watts$"}], "title": "Power"},
        {"hostname": "rack-1", "metric": "watts", "warning": "8", "upper_limit": "20"},
        {"cluster": "vagus", "graph": "cpu_report"},
        {"hostname": "rack-3", "graph": "power_report"},
        {"item_id": "pair", "title": "Two racks", "series": [
            {"hostname": f"rack-{number}", "clustername": "vagus", "metric": "watts",
             "label": f"Rack {number}", "color": "000000", "type": "line"} for number in (1, 2)]}]},
    "view_big.json": {"view_name": "big", "parent": "hpc/cpu", "view_type": "regex",
                      "items": {"1": {"hostname": "^compute-node", "metric": "load_one"}}},
    "power_report.json": {"report_name": "power_report", "title": "Power", "scale": "0.001",
                          "vertical_label": "kW", "series": [
                              {"metric": "watts", "label": "Drawn", "type": "stack"},
                              {"metric": "watts", "label": "Racks", "contexts": ["cluster"]},
                              {"metric": "absent", "label": "Absent"}]},
    "template_report.json": {"report_name": "template_report", "graphite": "target=x"},
    "events.json": [
        {"event_id": "1", "start_time": str(HISTORY_END - 150), "summary": "new PDU", "grid": "*",
         "cluster": "*", "host_regex": "^rack-1$", "description": "left side"}],
}


def write_views(folder):
    folder.mkdir()
    for name, content in VIEWS.items():
        (folder / name).write_text("\ufeff" + json.dumps(content, indent=1), newline="\r\n")
    (folder / "view_broken.json").write_text('{"view_name": "broken",\n"items": [,]}')


def write_year(path):
    """Row N of the year has the value N."""
    path.parent.mkdir(parents=True)
    rows = [f"{YEAR_START + YEAR_STEP * number}:{number}" for number in range(1, 365 * 144 + 1)]
    script = [f"create {path} --start {YEAR_START} --step {YEAR_STEP} DS:sum:GAUGE:1200:U:U "
              "RRA:AVERAGE:0.5:1:52704",
              *(f"update {path} {' '.join(rows[at:at + 400])}" for at in range(0, len(rows), 400))]
    subprocess.run(["rrdtool", "-"], input="\n".join(script) + "\n", text=True, check=True,
                   capture_output=True)


def write_history(monitor):
    times = range(HISTORY["start"] + STEP, HISTORY_END + 1, STEP)
    steady = [(at, 10) for at in times]
    write_archives({
        **{monitor.archive(f"rack-{number}", "watts"): steady for number in range(1, 21)},
        **{monitor.archive(f"blade{number}", "rpm"): steady[-4:] for number in range(120)},
        monitor.archive("rack-2", "watts"): [row for row in steady if row[0] not in GAP],
        monitor.archive(SMALL[0], "watts"): steady,
        monitor.archive(None, "cpu_user"): [(at, 200, 10) for at in times],
        monitor.archive("__Escaped__/a%2Fb", f"__Escaped__/{'x' * 240}%/{'x' * 13}"): steady})
    write_year(monitor.folder / "rrds" / "old" / "veteran" / "row.rrd")


def report(monitor):
    for host in BIG:
        monitor.report(host, basics(128, 100, 128))
    for host in SMALL:
        monitor.report(host, basics(2, 0, 0))
    lab = {host: basics(16, 90, 15) | devices(host) for host in GPU_HOSTS} | {
        "crowded": basics(16, 100, 160, "5.10"), SMALL[0]: basics(16, 90, 15),
        "Ölof": basics(16, 90, 15),
        "node1": basics(16, 90, 15) | {lasting("cpu_temp", "Celsius", "sensors", "Package"): 85.04,
                                       lasting("link", "Mb", "network", "Link speed"): 940}}
    for count, (host, values) in enumerate(lab.items(), 1):
        monitor.report(host, values, port=LAB_PORT)
        wait_for(lambda: len(api("hosts", cluster="lab", state="up")) >= count, "the host")


def build(monitor):
    write_history(monitor)
    write_views(monitor.folder / "views")
    directives = [f'listen "lab" {STEP} 127.0.0.1:{LAB_PORT}', 'alert "hot" "cpu_temp > 85"',
                  f'http_views "{monitor.folder}/views"']
    with mock.patch.dict(os.environ, TZ=ZONE):
        monitor.start(*directives)
        report(monitor)
        monitor.report("dead", basics(16, 50, 8), heartbeat=1, port=LAB_PORT)
        monitor.report("node1", {INLET: 99}, port=LAB_PORT)
        monitor.wait_for_hosts(1, "down")
        assert monitor.gmetad.stop() == 0
        monitor.start(*directives)
    report(monitor)

    def has_rate():
        monitor.report("node1", {SERVED: 5e12 + int(1000 * time.time() % 1e9)}, port=LAB_PORT)
        return any(metric["rate"] for metric in api("host", host="node1")["metrics"])

    wait_for(has_rate, "a rate")
    wait_for(lambda: any(metric["stale"] for metric in api("host", host="node1")["metrics"]),
             "the sensor that stopped")
    wait_for(lambda: api("alerts"), "the alert")
    wait_for(lambda: [total["sum"] for total in api("summary") if total["metric"] == "cpu_num"]
             == [272 + 12 * 16], "the sums")
    return monitor
