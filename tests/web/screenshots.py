"""What scripts/screenshots runs: real daemons and real jobs, among simulated hosts."""
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from harness.dashboard import STEP, Monitor, api
from harness.hosts import Host
from harness.lifelike import METRICS, Crowd, live_values, write_past
from harness.spoof import Metric
from harness.waiting import wait_for

HOSTS = [f"node{number:02}" for number in range(1, 46)]
WORKERS = HOSTS[:6]
SLOTS = 4
DOWN, HOT, CROWDED = "node31", "node05", "node03"
FOREIGN = Metric("node_foreign_runnable", "threads", "dispatch", "Runnable threads of others")
CORES = Metric("node_cores", "CPUs", "dispatch", "Usable cores")

# Some tasks fail once and one always does. All are slower on the node that others are using.
TASK = """seconds=$(( 2 + $VAGUS_TASK * 7 % 4 )).$(( $VAGUS_TASK % 10 ))
sleep $seconds; [ $VAGUS_NODE != node03 ] || [ ! -e crowded ] || sleep $seconds
[ {} != 41 ] || exit 3; [ $(( $VAGUS_TASK % 37 )) != 5 ] || ! mkdir tried-{} 2>/dev/null"""


def add_network_test(crowd):
    draw = random.Random(1)
    for sender in HOSTS[:12]:
        for peer in set(HOSTS[:12]) - {sender}:
            share = 0.1 if "node07" in (sender, peer) else draw.uniform(0.8, 1)
            crowd.overrides[sender] = crowd.overrides[sender] | {
                Metric(f"net_bandwidth_to_{peer}", "bytes/sec", "nettest"): 1.17e9 * share,
                Metric(f"net_latency_to_{peer}", "s", "nettest"): 4e-5 / share}


def add_gpus(crowd):
    draw = random.Random(2)
    for host in HOSTS[:12]:
        crowd.overrides[host] = crowd.overrides[host] | {
            Metric(f"{family}_{gpu}", units, "gpu", family=family, labels=(("gpu", str(gpu)),)):
            draw.uniform(lowest, highest) for gpu in range(4)
            for family, units, lowest, highest in [("gpu_use", "%", 0, 100),
                                                   ("gpu_temp", "C", 40, 80)]}


def start_work(monitor, crowd):
    """Returns a job that is well under way."""
    for name in WORKERS:
        crowd.overrides[name] = crowd.overrides[name] | {FOREIGN: 0, CORES: SLOTS}
        monitor.start_worker(name, slots=SLOTS)
    monitor.wait_for_metrics()
    monitor.vagus("wait", monitor.submit("index-genome", "--array", "1-48", "sleep 2 # {}"))
    job = monitor.submit("align-reads", "--array", "1-2000", "--retries", 1, TASK)
    monitor.submit("call-variants", "--after", job, "--array", "1-24", "sleep 5 # {}")
    wait_for(lambda: api("job", job=job)["succeeded"] > 60, "progress", 120)
    crowd.overrides[CROWDED] = crowd.overrides[CROWDED] | {FOREIGN: 3}
    (monitor.host.folder / "crowded").touch()
    wait_for(lambda: api("job", job=job)["succeeded"] > 160, "progress", 120)
    return job


def main(folder, *only):
    with tempfile.TemporaryDirectory() as state, closing(Host(Path(state))) as host:
        monitor = Monitor(host)
        write_past(monitor, HOSTS, 1000)
        # A step that ended while the hosts were still being heard would show as a dip.
        wait_for(lambda: time.time() % STEP < 1, "the start of a step")
        monitor.start_with_dispatcher('alert "too hot" "cpu_temp > 85"')
        monitor.report(DOWN, live_values(DOWN), heartbeat=1)
        with closing(Crowd(monitor, [name for name in HOSTS if name != DOWN])) as crowd:
            crowd.overrides[HOT] = {METRICS["cpu_temp"]: 91}
            add_network_test(crowd)
            add_gpus(crowd)
            job = start_work(monitor, crowd)
            pages = {"overview": "?", "job": f"?job={job}", "task": f"?job={job}&task=41",
                     "host": f"?c=vagus&h={HOT}&open=cpu", "jobs": "?page=jobs",
                     "compare": "?page=compare&m=load_one&m=cpu_temp&host_regex=node0[1-6]",
                     "network": "?page=network", "alerts": "?page=alerts", "gpus": "?page=devices",
                     "devices": f"?page=devices&h={HOT}", "views": "?page=views",
                     "history": "?page=history", "usage": "?page=usage",
                     "periods": f"graph_all_periods.php?c=vagus&h={HOT}&m=load_one"}
            subprocess.run(["node", Path(__file__).parent / "browser" / "screenshots.js", folder,
                            *(f"{name}={pages[name]}" for name in only or pages)], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
