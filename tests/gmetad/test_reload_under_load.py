"""Random changes of the settings, while gmetad has every kind of client and runs commands."""
import http.client
import random
import socket
import threading
import time
from contextlib import suppress

from harness.cluster import METRICS_PORT
from harness.dashboard import HTTP_PORT, Monitor, fetch
from harness.gmetad import PORTS, SHORT_RRAS, Source, cluster_xml, host_xml, metric_xml
from harness.spoof import Metric, Spoof, send

RELOADS = 120
XML_PORT, QUERY_PORT, CLOSED_PORT = next(PORTS), next(PORTS), next(PORTS)


def send_a_value(dice):
    host, gpu = Spoof("10.0.0.1", dice.choice("abcd")), dice.choice("012")
    metric = Metric(f"t_{gpu}", family="t", labels=(("gpu", gpu),), tmax=1, dmax=dice.randrange(2))
    send(METRICS_PORT, *host.heartbeat(1), host.describe(metric),
         host.value(metric.name, dice.randrange(100)))


def read_slowly(dice):
    port, request = dice.choice([(XML_PORT, b""), (QUERY_PORT, b"/p\n"), (QUERY_PORT, b"/status\n"),
                                 (HTTP_PORT, b"GET /metrics HTTP/1.0\r\n\r\n")])
    with socket.create_connection(("127.0.0.1", port), timeout=1) as connection:
        connection.sendall(request)
        connection.recv(100)
        time.sleep(0.3)


def browse(dice):
    fetch(dice.choice(["/api/v1/grid", "/api/v1/alerts", "/api/v1/hosts", "/api/v1/jobs",
                       "/api/v1/annotations", "/graph.php?g=load_report&c=vagus"]))


def repeat(action, ended):
    dice = random.Random(1)
    while not ended.wait(0.01):
        with suppress(OSError, http.client.HTTPException):
            action(dice)


def test_gmetad_outlives_them(local):
    monitor = Monitor(local).start_with_dispatcher(SHORT_RRAS)
    monitor.start_worker("a")
    monitor.submit("waits", "--require", "max(t)<0", "true")
    source = Source(lambda poll: cluster_xml("p", int(time.time()), [
        host_xml(f"h{host}", *(metric_xml(f"m{n}", (poll + host) % 3) for n in range(10)))
        for host in range(100)]))
    config = monitor.folder / "gmetad.conf"
    usual = [config.read_text(), f"xml_port {XML_PORT}", f"interactive_port {QUERY_PORT}",
             "rrd_budget 20M", "settle_time 1", "notify_wait 0"]
    optional = [f"data_source p 1 {source.endpoint}", 'alert h "t > 50" true\ndrain_on h',
                'alert g "m1 > 1"', "default_alerts on", "notify command true",
                f"notify webhook http://127.0.0.1:{CLOSED_PORT}/",
                f"notify alertmanager http://127.0.0.1:{CLOSED_PORT}/",
                f"carbon_server 127.0.0.1:{CLOSED_PORT}", f"listen z 1 127.0.0.1:{next(PORTS)}",
                "health_cluster own", "expect_hosts vagus e[1-9]", "http_show_commands on",
                "all_trusted on", "recent_memory 1M", "host_dmax 2",
                "slurm_jobs on\nslurm_bin /nonexistent"]
    dice, ended = random.Random(2), threading.Event()
    for action in send_a_value, read_slowly, read_slowly, browse:
        threading.Thread(target=repeat, args=(action, ended), daemon=True).start()
    try:
        for number in range(RELOADS):
            taken = [f"xml_port {source.port}"] if number % 10 == 9 else []
            chosen = [line for line in optional if dice.random() < 0.65]
            config.write_text("\n".join([*usual, *chosen, *taken, ""]))
            result = monitor.vagus("reload", check=False)
            assert result.returncode == (2 if taken else 0), result.stderr
            if taken:
                time.sleep(1.2)  # for polls, sweeps and expiry to have their turn
    finally:
        ended.set()
    assert monitor.gmetad.stop() == 0
