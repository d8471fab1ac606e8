"""Alerts that drain nodes, and labels in --require and /metrics."""
import json

from harness.dashboard import Monitor, api, fetch
from harness.peers import peer
from harness.spoof import Metric
from harness.waiting import wait_for

HEAT = Metric("heat")


def gpus(*temperatures):
    return {Metric(f"gpu_temp_{number}", family="gpu_temp", labels=(("gpu", str(number)),)): value
            for number, value in enumerate(temperatures)}


def cluster_of(local, names, *directives):
    monitor = Monitor(local).start_with_dispatcher(*directives)
    for name in names:
        monitor.start_worker(name)
        monitor.wait_for_node(name, lambda node: node["state"] == "up", "up")
    return monitor


def test_an_alert_drains_and_resumes_nodes_up_to_a_cap(local):
    monitor = cluster_of(local, "abcd", 'alert hot "heat > 85"', "drain_on hot", "max_drained 2")
    by_alert = 'by the alert "hot"'

    def wait_for_drained(**reasons):
        wait_for(lambda: {name: node["reason"] for name, node in monitor.nodes().items()
                          if node["state"] == "drained"} == reasons, f"drained: {reasons}")

    def heat(name, value):
        monitor.report(name, {HEAT: value})
        wait_for(lambda: any(alert["host"] == name for alert in api("alerts")) == (value > 85),
                 f"the alert of {name}")

    monitor.vagus("drain", "d", "--reason", "new disk")
    for name in "storage", "d", "a", "b", "c":
        heat(name, 90)
    wait_for_drained(a=by_alert, b=by_alert, d="new disk")
    assert monitor.vagus("do", "sh", "-c", "echo $VAGUS_NODE").stdout == "c\n"

    monitor.gmetad.stop()
    monitor.start(
        f'dispatcher_socket "{monitor.folder}/control.sock"', 'alert hot "heat > 85"',
        "drain_on hot", "max_drained 2")
    heat("d", 50)
    heat("a", 50)
    wait_for_drained(b=by_alert, c=by_alert, d="new disk")
    monitor.vagus("resume", "b")
    heat("c", 50)
    wait_for_drained(d="new disk")
    wait_for(lambda: sorted((drain["hosts"], drain["text"], drain["end"] is None) for drain
                            in api("annotations", kind="drain")["annotations"])
             == [("a", by_alert, False), ("b", by_alert, False), ("c", by_alert, False),
                 ("d", "new disk", True)], "one mark for each drain")


def test_require_chooses_by_label(local):
    monitor = cluster_of(local, "ab")
    monitor.report("a", gpus(50, 90))
    monitor.report("b", gpus(70, 60))

    def nodes_for(requirement):
        return set(monitor.vagus("run", "--require", requirement, "echo $VAGUS_NODE #", ":::",
                                 *"123456").stdout.split())

    assert nodes_for("max(gpu_temp) < 80") == {"b"}
    assert nodes_for('gpu_temp{gpu="0"}<60') == {"a"}
    assert nodes_for('ssd|sum(gpu_temp{gpu!="7"})>=140') == {"a"}
    job = monitor.submit("waits", "--require", "max(gpu_temp)<55", "true")
    wait_for(lambda: "its max(gpu_temp) is 70" in monitor.vagus("why", job).stdout, "the reason")
    monitor.report("a", gpus(50, 40))
    monitor.vagus("wait", job)
    result = monitor.vagus("submit", "--require", 'gpu_temp{gpu=~"0"}<1', "true", check=False)
    assert result.returncode == 2 and "max(gpu_temp)<80" in result.stderr


def test_metrics_keep_their_labels(local):
    monitor = Monitor(local).start()
    odd = Metric("queue_a", family="queue", labels=(("host", 'a"\n'), ("9bad", "x")))
    monitor.report("n1", {**gpus(50, 90), odd: 3, HEAT: 1})
    wait_for(lambda: b"ganglia_heat" in fetch("/metrics").body, "the last metric")

    def samples(query=""):
        text = fetch("/metrics" + query).body.decode()
        local.run(*peer("promtool"), "check", "metrics", input=text)
        return [line.replace('cluster="vagus",host="n1"', "_") for line in text.splitlines()
                if line.startswith(("ganglia_", "vagus_selected"))]

    assert samples() == ['ganglia_gpu_temp{_,gpu="0"} 50', 'ganglia_gpu_temp{_,gpu="1"} 90',
                         "ganglia_heat{_} 1", r'ganglia_queue{_,exported_host="a\"\n"} 3']
    assert samples("?select=gpu_temp{gpu=1}&select=sum(gpu_*)") == \
        ['ganglia_gpu_temp{_,gpu="1"} 90', 'vagus_selected{_,select="sum(gpu_*)"} 140']
    assert fetch("/metrics?select=max(a").status == 400


def test_vagus_up_has_rules_and_reloads_its_additions(local):
    monitor = Monitor(local)
    monitor.up()

    def rules():
        return {rule["name"]: rule for rule
                in json.loads(monitor.vagus("alerts", "--rules", "--json").stdout)}

    wait_for(lambda: all(rules()[name]["matches"] for name
                         in ("host-down", "overloaded", "out-of-memory", "disk-full")), "metrics")
    assert {"inodes-full", "cpu-hot", "gpu-hot", "gpu-failing"} < set(rules())
    (monitor.folder / "gmetad.conf.d").mkdir()
    (monitor.folder / "gmetad.conf.d/site.conf").write_text(
        'alert overloaded "load_one >= 0"\nalert cpu-hot off\n')
    monitor.vagus("reload")
    wait_for(lambda: rules()["overloaded"]["firing"] == 1, "the new rule")
    assert "cpu-hot" not in rules()


def test_a_node_that_is_removed_raises_no_alert(local):
    monitor = Monitor(local)
    monitor.up("--nodes", "0")
    joined = monitor.join("leaver")
    monitor.wait_for_metrics()
    joined.stop()
    monitor.vagus("remove", "--ssh", "false", "leaver", check=False)
    wait_for(lambda: api("hosts") == [], "gmetad to drop it")
    assert api("annotations", kind="alert")["total"] == 0
