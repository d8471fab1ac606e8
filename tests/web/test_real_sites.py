"""The dashboard over real daemons: shaped links, foreign load, stock gmonds, and a proxy."""
import json
import re
import secrets
import signal
import time

import pytest

from chromium import assert_passes, start_browser
from harness.dashboard import Monitor, api, fetch
from harness.gmond import Gmond, debian_configuration
from harness.peers import peer
from harness.waiting import wait_for
from manual import blocks

RATE = 1e6  # bytes a second


def value(host, metric):
    answer = fetch("/api/v1/value", host=host, metric=metric)
    return answer.json["value"] if answer.status == 200 else None


def links():
    return {(link["from"], link["to"]): link for link in api("network")
            if link["measure"] == "bandwidth"}


def at_bridge(monitor, network):
    """Its head is the test's own namespace, so the dashboard is on loopback."""
    monitor.address = f"{network.address}:8655"
    return monitor.up("--nodes", 0, "--listen", network.address)


@pytest.mark.slow
def test_shaped_links_keep_their_figures_and_ages(network, monitor):
    at_bridge(monitor, network)
    for name in "a", "b", "slow":
        host = network.add(name)
        monitor.join(name, host, "--slots", 1)
        host.run("tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "burst", "32kb", "latency",
                 "100ms", "rate", f"{RATE * (1 if name == 'slow' else 20):.0f}bps")
    monitor.vagus("nettest", "--seconds", 2)
    first = wait_for(lambda: len(found := links()) == 6 and found, "all links")
    assert all(0.3 * RATE < first["slow", to]["value"] < 1.3 * RATE for to in "ab")
    assert first["a", "b"]["value"] > 1.5 * RATE

    wait_for(lambda: links()["a", "slow"]["age"] >= 10, "the first test to age")
    monitor.vagus("nettest", "--seconds", "0.2", "--nodes", "a,b")
    wait_for(lambda: (now := links())["b", "a"]["age"] + 8 < now["a", "slow"]["age"], "the second")
    assert_passes(start_browser(monitor, "network"))


def test_the_network_test_and_a_failed_plugins_metrics_outlast_gmetad(monitor, local):
    plugin = local.folder / "plugins" / "queue"
    plugin.parent.mkdir()
    plugin.write_text(f"#!/bin/sh\n[ ! -e {local.folder}/broken ] && echo queued $$\n")
    plugin.chmod(0o755)
    monitor.start_with_dispatcher()
    for name in "a", "b":
        monitor.start_worker(name)
        Gmond(local, f"""
            globals {{ override_hostname = {name} plugin_dir = "{plugin.parent}"
                       send_metadata_interval = 1 }}
            plugin {{ name = queue collect_every = 0.2 }}
            collection_group {{ time_threshold = 1 collect_every = 1
                                metric {{ name = heartbeat }} }}
            udp_send_channel {{ host = 127.0.0.1 port = 8656 }}""", port=None)
    for _ in range(3):
        monitor.vagus("nettest", "--seconds", "0.05")
    seen = set()
    wait_for(lambda: seen.add(value("a", "queued")) or len(seen) > 5, "the plugin to keep a pace")
    (local.folder / "broken").touch()
    wait_for(lambda: value("a", "plugin_queue_health") == 0, "it to fail")
    wait_for(lambda: api("value", host="a", metric="queued")["age"] > 3, "its metric to be overdue")
    last, tested = value("a", "queued"), {pair: link["value"] for pair, link in links().items()}
    assert last and len(tested) == 2

    assert monitor.gmetad.stop() == 0
    monitor.start()
    wait_for(lambda: {pair: link["value"] for pair, link in links().items()} == tested, "the links")
    wait_for(lambda: value("a", "queued") == last, "the plugin's last value")


@pytest.mark.slow
def test_foreign_load_shows_on_its_node_alone_and_work_avoids_it(cgroup, network, monitor):
    at_bridge(monitor, network)
    groups = {name: cgroup(cores=0.25) for name in ("n1", "n2", "loaded")}
    hosts = {name: network.add(name) for name in groups}
    for name, group in groups.items():
        monitor.join(name, hosts[name], "--slots", 1, cgroup=group)
    hogs = [hosts["loaded"].start("nice", "timeout", 120, "sh", "-c", "while :; do :; done",
                                  cgroup=groups["loaded"]) for _ in range(12)]

    def foreign():
        return {node["name"]: round(node["foreign"] or 0) for node in api("nodes")}

    wait_for(lambda: foreign() == {"n1": 0, "n2": 0, "loaded": 12}, "the load to show", 60)
    weights = {node["name"]: node["weight"] for node in api("nodes")}
    assert 4 * weights["loaded"] < min(weights["n1"], weights["n2"])
    ran = monitor.vagus("run", "sleep 1; echo $VAGUS_NODE; : {}", ":::", 1, 2, 3).stdout.split()
    assert set(ran) == {"n1", "n2"}

    for hog in hogs:
        hog.stop()
    wait_for(lambda: not any(foreign().values()), "the load to go", 60)


@pytest.mark.slow
@pytest.mark.parametrize("way", ['data_source "site" 1 stock1 stock2',
                                 'listen "site" 1 239.2.11.71:8649'], ids=["polled", "heard"])
def test_stock_gmonds_are_on_the_api(network, monitor, way):
    text = re.sub(r"(collect_every|time_threshold) = \d+", r"\1 = 1", debian_configuration()) \
        .replace("setuid = yes", "setuid = no").replace('name = "unspecified"', 'name = "site"')
    gmonds = [Gmond(network.add(name), text, stock=True, bare=True)
              for name in ("stock1", "stock2")]
    began = time.time()
    monitor.start(way)

    for gmond in gmonds:
        name = gmond.host.name
        own = gmond.wait_for("mem_total", host=name)
        wait_for(lambda: value(name, "mem_total") == float(own["VAL"]), f"the memory of {name}")
        listed = wait_for(lambda: len(found := api("host", host=name)["metrics"]) == 32 and found,
                          "all its metrics")
        assert {metric["name"]: metric["units"].strip() for metric in listed} == \
            {key: metric["UNITS"].strip() for key, metric in gmond.metrics(name).items() if key}

    def history():
        answer = fetch("/graph.php", c="site", h="stock2", m="mem_total", json=1, cs=int(began),
                       ce=int(time.time()))
        points = answer.json[0]["datapoints"] if answer.status == 200 else []
        return [point for point, _ in points if point != "NaN"]

    assert set(wait_for(history, "its history")) == {float(own["VAL"])}
    assert {"stock1", "stock2"} <= {host["name"] for host in api("hosts", state="up")}
    gmonds[0].daemon.stop(signal.SIGKILL)
    wait_for(lambda: "stock1" in {host["name"] for host in api("hosts", state="down")},
             "the dead one to be down", 180)
    assert "stock2" in {host["name"] for host in api("hosts", state="up")}


@pytest.mark.slow
def test_the_manuals_proxy_with_tls_and_a_log_in(local):
    monitor, folder, password = Monitor(local).up(), local.folder, secrets.token_hex(8)
    local.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
              "/CN=localhost", "-keyout", "monitor.key", "-out", "monitor.crt")
    (folder / "users").write_text("ada:" + local.run("openssl", "passwd", "-6", password).stdout)
    server = "".join(blocks("dashboard", "nginx") + blocks("dashboard", "conf")) \
        .replace("/etc/nginx", str(folder))
    paths = "".join(f"{kind}_temp_path {kind};" for kind in
                    ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; user root root; pid nginx.pid; events {{}}
        http {{ access_log off; {paths} server {{ {server} }} }}""")
    local.start(*peer("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr")
    proxy = "https://localhost/monitor/"

    def get(path, *options):
        body, _, status = local.run("curl", "-s", "--noproxy", "*", "--cacert", "monitor.crt", "-w",
                                    "\n%{http_code}", *options, proxy + path,
                                    check=False).stdout.rpartition("\n")
        return int(status), body

    wait_for(lambda: get("")[0] == 401, "nginx")
    for path in "", "api/v1/hosts", "api/v1/events", "metrics", "graph.php?g=load_report&json=1":
        assert get(path)[0] == get(path, "-u", "ada:wrong")[0] == 401, path
    monitor.wait_for_metrics()
    status, hosts = get("api/v1/hosts", "-u", f"ada:{password}")
    assert status == 200 and [host["name"] for host in json.loads(hosts)] == ["n"]
    assert_passes(start_browser(monitor, "login", PROXY=proxy, PASSWORD=password))
