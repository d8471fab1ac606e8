"""What the conditions of alerts mean, and which are refused."""
import json
import random

import pytest

from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

PORT = 8656
LISTEN = f'listen "c" 1 127.0.0.1:{PORT}'
HOST = Spoof("10.0.0.1", "n1")


def device(family, key, value, **more):
    return Metric(f"{family}_{value.strip('/')}", family=family, labels=((key, value),), **more)


VALUES = {
    Metric("mem_free"): 50, Metric("mem_total"): 1000, Metric("zero"): 0, Metric("fan1"): 0,
    Metric("fan2"): 900, Metric("requests/s"): 7, Metric("Disk used (GB)"): 12,
    Metric("links down"): 1, Metric("5xx_errors"): 3, Metric("broken"): "unreadable",
    Metric("Temp - CPU"): 85, Metric("Fan 1"): 5, Metric("PSU 1 Volts"): 11, Metric("fan_/a"): 50,
    Metric("Reads and writes"): 6, Metric("404"): 8,
    Metric("os_release", type="string"): "6.1.0-18",
    device("gpu_temp", "gpu", "0"): 60, device("gpu_temp", "gpu", "1"): 91,
    device("gpu_used", "gpu", "0"): 39, device("gpu_used", "gpu", "1"): 39,
    device("gpu_total", "gpu", "0"): 40, device("gpu_total", "gpu", "1"): 80,
    device("fs_used", "mount", "/boot"): 99, device("fs_used", "mount", "/home"): 95,
}
# The metric and the value of each alert.
MEANINGS = {
    "mem_free / mem_total < 0.1": {"mem_free": 0.05},
    "mem_free/mem_total<0.1": {"mem_free": 0.05},
    "mem_free / mem_total < 0.01": {},
    "100 * (mem_total - mem_free) / mem_total >= 95": {"mem_total": 95},
    "mem_total - mem_free * 2 == 900": {"mem_total": 900},
    "mem_free < mem_total": {"mem_free": 50},
    "mem_free / zero > 0": {},
    "zero > -1": {"zero": 0},
    "requests/s > 5": {"requests/s": 7},
    "Disk used (GB) > 10": {"Disk used (GB)": 12},
    "links down != 0 on n?": {"links down": 1},
    "Temp - CPU > 80": {"Temp - CPU": 85},
    "Fan * < 100": {"Fan 1": 5},
    "PSU * Volts < 12 in c": {"PSU 1 Volts": 11},
    "fan2 * 2 > 1000": {"fan2": 1800},
    "fan*/* < 99": {"fan_/a": 50},
    "Reads and writes > 5": {"Reads and writes": 6},
    "404 > 5": {"404": 8},
    "5xx_errors > 0": {"5xx_errors": 3},
    "fan* == 0": {"fan1": 0},
    "fan[!1] > 0 and fan[!1] < 1000": {"fan2": 900},
    "mem_free < 100 AND fan1 == 0": {"mem_free": 50},
    "mem_free < 100 and fan1 > 0": {},
    "mem_free > 100 or fan2 > 0": {"mem_free": 900},
    "missing > 0 or fan2 > 0": {"fan2": 900},
    "missing > 0 and fan2 > 0": {},
    "broken > 0 or fan2 > 0": {"broken": 900},
    "not broken > 0": {},
    "not (fan1 > 0 or down)": {"fan1": 0},
    'os_release == "6.1.*"': {"os_release": None},
    'os_release != "6.1.*"': {},
    "gpu_temp > 85": {"gpu_temp_1": 91},
    "gpu_used / gpu_total > 0.9": {"gpu_used_0": 0.975},
    "gpu_temp > 50 and gpu_total > 50 and mem_free < 100": {"gpu_temp_1": 91},
    "mem_free < 100 and gpu_temp > 50": {"gpu_temp_0": 50, "gpu_temp_1": 50},
    "gpu_temp > 85 or fs_used > 98": {"gpu_temp_1": 91, "fs_used_boot": 99},
    "gpu_temp > avg(gpu_temp) + 10": {"gpu_temp_1": 91},
    'fs_used{mount!="/boot*"} > 90': {"fs_used_home": 95},
    'fs_used{ mount = /boot, other="" } > 90': {"fs_used_boot": 99},
    "max(gpu_temp) > 85": {"max(gpu_temp)": 91},
    'sum(gpu_used) / sum(gpu_total{gpu="*"}) > 0.5': {"sum(gpu_used)": 0.65},
    "count(gpu_temp) < 8": {"count(gpu_temp)": 2},
    "count(missing) < 8": {},
    "absent(mem_free)": {},
    "absent(missing) on other": {},
    "absent(missing)": {"missing": None},
}


def report(values):
    send(PORT, *HOST.heartbeat(60), *map(HOST.describe, values),
         *(HOST.value(metric.name, value) for metric, value in values.items()))


def firing(gmetad, conditions):
    found = {condition: {} for condition in conditions}
    for alert in gmetad.status()["alerts"]:
        found[alert["condition"]][alert["metric"]] = alert["value"]
    return found


def rules(conditions):
    return [f"alert r{number} '{condition}'" for number, condition in enumerate(conditions)]


def test_what_conditions_mean(start):
    gmetad = start(LISTEN, "settle_time 1", *rules(MEANINGS))
    wait_for(lambda: report(VALUES) or firing(gmetad, MEANINGS)["absent(missing)"], "settling")
    assert firing(gmetad, MEANINGS) == {key: pytest.approx(value) if all(value.values()) else value
                                        for key, value in MEANINGS.items()}
    labels = {alert["metric"]: alert["labels"] for alert in gmetad.status()["alerts"]}
    assert (labels["fs_used_home"], labels["fan1"]) == ({"mount": "/home"}, {})


def test_random_expressions_agree_with_python(start):
    dice = random.Random(16)
    values = {name: dice.randint(1, 9) for name in "abcd"}

    def number(depth):
        if depth == 0:
            return dice.choice([*values, "2", "0.5"])
        text = f"{number(depth - 1)} {dice.choice('+-*')} {number(dice.randrange(depth))}"
        return dice.choice([text, f"({text})", f"{text} / {dice.choice('abcd')}"])

    def truth(depth):
        if depth == 0:
            sign = dice.choice(["<", "<=", "==", "!=", ">=", ">"])
            return f"{number(dice.randrange(2))} {sign} {dice.choice('abcd')}"
        text = f"{truth(depth - 1)} {dice.choice(['and', 'or'])} {truth(dice.randrange(depth))}"
        return dice.choice([text, f"({text})", f"not ({text})", f"not {text}"])

    conditions = sorted({truth(dice.randrange(3)) for _ in range(200)})
    holding = {text for text in conditions if eval(text, {}, values)}
    assert 50 < len(holding) < len(conditions) - 50
    gmetad = start(LISTEN, *rules(conditions))
    report({Metric(name): value for name, value in values.items()})
    wait_for(lambda: {text for text, found in firing(gmetad, conditions).items() if found}
             == holding, "the rules that hold")


@pytest.mark.parametrize("condition, cause", [
    ("cpu_temp", "expected a comparison"),
    ("cpu_temp above 85", "expected a comparison"),
    ("mem_free / < 0.1", "expected a number, or a metric"),
    ("(a + b > 1", "expected )"),
    ("a > 1 and b", "each side of `and` and `or` must be a comparison"),
    ("load_one and cpu_num > 1", "each side of `and` and `or` must be a comparison"),
    ("a > 1 && b > 1", 'at "&& b > 1"'),
    ("1 < a < 5", 'at "< 5"'),
    ("(a > 1) + 1 > 0", "not comparisons"),
    ("cpu_temp > 85C", '"85C" is not a number'),
    ("mem_free < 1G", "in the metric's own unit"),
    ("rate(bytes_in) > 5", "a counter is judged by its rate"),
    ("max(a + b) > 5", "one metric"),
    ('fs_used{mount=~"/h.*"} > 5', "a shell pattern"),
    ('fs_used{mount="/home} > 5', "expected a number, or a metric"),
    ('os_name < "Linux"', "text is compared as in"),
    ("2 > 1 + 1", "it names no metric"),
    ("a / b/c > 1", "put spaces around each /"),
    ("(" * 40 + "a > 1" + ")" * 40, "levels of brackets"),
    (" + ".join("a" * 17) + " > 1", "over 16 metrics"),
])
def test_a_rule_that_cannot_be_understood_is_refused(check, condition, cause):
    result = check(f"{LISTEN}\nalert x '{condition}'\n")
    assert result.returncode == 1 and 'gmetad.conf:2: alert "x": ' in result.stderr
    assert cause in result.stderr


def test_a_rule_that_matches_nothing_is_reported(start, local):
    gmetad = start(LISTEN, "settle_time 1", "default_alerts on", "alert gpu-* off",
                   *rules(["mem_total-mem_free > 1", "gpu_temp > 1 and fs_used > 1",
                           "down in elsewhere", "mem_free > 1e9"]))
    report(VALUES)
    wait_for(lambda: gmetad.problem(
        'alert "r0" matches nothing: no host has a metric "mem_total-mem_free"; in arithmetic, '
        "put spaces around + - * and / (and 2 more"), "the report")
    listed = json.loads(local.run("vagus", "alerts", "--rules", "--json", "--rrd-root",
                                  gmetad.rrds).stdout)
    assert [rule["name"] for rule in listed if rule["matches"]] == ["r3", "host-down", "disk-full"]
    assert not any(rule["name"].startswith("gpu") for rule in listed)


def test_absence_is_that_of_a_metric_on_a_host_that_is_heard(start):
    gmetad = start(LISTEN, 'alert sensor "absent(temp)"', 'alert text "absent(state)"',
                   'alert dead "down"')
    dying = Spoof("10.0.0.2", "dying")
    metrics = [Metric("temp", tmax=1, dmax=0), Metric("state", type="string", tmax=1)]
    for host in HOST, dying:
        send(PORT, *host.heartbeat(2), *map(host.describe, metrics), host.value("temp", 40),
             host.value("state", "fine"))

    def alerts():
        send(PORT, *HOST.heartbeat(2))
        return {(alert["name"], alert["host"]) for alert in gmetad.status()["alerts"]}

    wait_for(lambda: ("dead", "dying") in alerts(), "one host to be down")
    assert alerts() == {("sensor", "n1"), ("text", "n1"), ("dead", "dying")}
    send(PORT, HOST.value("temp", 40))
    wait_for(lambda: ("sensor", "n1") not in alerts(), "the sensor's alert to clear")


def test_no_value_goes_unjudged(start, tmp_path):
    log = tmp_path / "log"
    start(LISTEN, f"alert spike 'errors > 0' 'echo $VAGUS_STATE $VAGUS_VALUE >>{log}'")
    send(PORT, HOST.describe(Metric("errors")), *(HOST.value("errors", n) for n in (0, 3, 0, 4)))
    wait_for(lambda: log.read_text() == "firing 3\ncleared 0\nfiring 4\n", "three changes")
