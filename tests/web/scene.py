"""The small grid that most tests look at: plain hosts, hostile ones, and known history."""
import time

from harness.dashboard import STEP, api, write_archives
from harness.spoof import Metric
from harness.waiting import wait_for

LOAD = Metric("load_one", " ", "load", "One Minute Load Average")
CPUS = Metric("cpu_num", "CPUs", "cpu", "CPU Count", slope="zero")
IDLE = Metric("cpu_idle", "%", "cpu", "CPU Idle")
USER = Metric("cpu_user", "%", "cpu", "CPU User")
MEMORY = Metric("mem_total", "KB", "memory", "Memory Total", slope="zero")
FREE = Metric("mem_free", "KB", "memory", "Free Memory")
HEAT = Metric("cpu_temp", "Celsius", "sensors", "CPU package")
FAN = Metric("fan1", "RPM", "sensors", "Front fan")
SYSTEM = Metric("os_name", "", "system", "Operating System", "string", "zero")

MARKUP = '<img src=x onerror="alert(1)">&\'\\'
FORMULA = '=HYPERLINK("x"),1'
NOT_UTF8 = b"caf\xe9"
OTHER_PORT = 8700
ALERT = 'alert "hot" "cpu_temp > 85"'
SECOND_CLUSTER = f'listen "R&D <b>" {STEP} 127.0.0.1:{OTHER_PORT}'
HOST_COUNT = 7

# n1's load was 2, then unknown for five minutes, then 6.
HISTORY_END = (int(time.time()) - 120) // 600 * 600
HISTORY = {"start": HISTORY_END - 900, "end": HISTORY_END}


def usual(load, heat=50):
    return {LOAD: load, CPUS: 8, IDLE: 100 - 10 * load, USER: 10 * load, MEMORY: 16 << 20,
            FREE: 4 << 20, HEAT: heat, FAN: 3200, SYSTEM: "Linux"}


def links(**bandwidths):
    return {Metric(f"net_{measure}_to_{peer}", units, "nettest"): value
            for peer, bandwidth in bandwidths.items()
            for measure, units, value in [("bandwidth", "bytes/sec", bandwidth),
                                          ("latency", "s", 0.00005)]}


def has_exact_cpu_shares(cluster):
    answer = api("history", cluster=cluster, report="cpu", range=2 * STEP)
    return any(answer["series"][0]["values"]) and "unweighted_until" not in answer


def write_history(monitor):
    times = range(HISTORY["start"] + STEP, HISTORY_END + 1, STEP)
    write_archives({
        monitor.archive("n1", "load_one"): [
            (at, 2 if at <= HISTORY_END - 600 else 6) for at in times
            if not HISTORY_END - 600 < at < HISTORY_END - 300],
        monitor.archive("n2", "load_one"): [(at, 3) for at in times],
        monitor.archive("n1", "mem_total"): [(at, 1000) for at in times],
        monitor.archive("n1", "mem_free"): [(at, 300) for at in times],
        monitor.archive(None, "cpu_user"): [(at, 120, 3) for at in times]})


def populate(monitor):
    monitor.report("gone", usual(1), heartbeat=1)
    monitor.report("n1", usual(1) | links(n2=1e9, n10=2e8))
    monitor.report("n2", usual(9, heat=91) | links(n1=9e8))
    monitor.report("n10", usual(4))
    monitor.report(MARKUP, usual(2) | {
        Metric(MARKUP, MARKUP, MARKUP, MARKUP): 1, Metric(FORMULA, group="__proto__"): 2,
        Metric("motd", type="string", group=MARKUP): "</script>" + MARKUP,
        Metric("x.y"): 3, Metric("x-y"): 4, Metric("requests", slope="positive"): 5})
    monitor.report(NOT_UTF8, {LOAD: float("nan"), Metric(NOT_UTF8, NOT_UTF8): 1})
    monitor.report("far", usual(3), port=OTHER_PORT)
    monitor.wait_for_hosts(HOST_COUNT)
    monitor.wait_for_hosts(1, "down")
    wait_for(lambda: api("alerts"), "the alert")
    wait_for(lambda: (api("grid")["hosts_up"], api("grid")["hosts_down"]) == (HOST_COUNT - 1, 1),
             "the sums")
