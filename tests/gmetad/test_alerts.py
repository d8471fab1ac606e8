"""Alerts fire, clear, and hand names to their commands as data."""
import time

from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

PORT = 8656
LISTEN = f'listen "c" 1 127.0.0.1:{PORT}'


def rule(name, condition, log):
    return (f'alert "{name}" "{condition}" \'echo "$VAGUS_ALERT|$VAGUS_STATE|$VAGUS_CLUSTER|'
            f'$VAGUS_HOST|$VAGUS_METRIC|$VAGUS_VALUE" >> {log}\'')


def wait_for_lines(log, *lines):
    wait_for(lambda: log.read_text().splitlines() == list(lines), f"{lines} in {log}")


def test_a_threshold_must_hold(start, tmp_path):
    log = tmp_path / "log"
    name = f"$(touch {tmp_path}/pwned)'\";`x`"
    gmetad = start(LISTEN, rule("hot", "cpu_temp > 85 for 2s", log))
    host, silent = Spoof("10.0.0.1", name), Spoof("10.0.0.2", "silent")
    send(PORT, silent.describe(Metric("cpu_temp")), silent.value("cpu_temp", 99),
         host.describe(Metric("cpu_temp")), host.value("cpu_temp", 99), host.value("cpu_temp", 85))

    began = time.monotonic()
    alerts = wait_for(lambda: send(PORT, host.value("cpu_temp", 90)) or gmetad.status()["alerts"],
                      "the alert")
    assert time.monotonic() - began >= 2
    assert [(alert["host"], alert["value"]) for alert in alerts] == [(name, 90)]
    send(PORT, host.value("cpu_temp", "unreadable"), host.value("cpu_temp", 60.5))
    wait_for_lines(log, f"hot|firing|c|{name}|cpu_temp|90", f"hot|cleared|c|{name}|cpu_temp|60.5")
    assert gmetad.status()["alerts"] == [] and not (tmp_path / "pwned").exists()


def test_a_stopped_fan_and_a_dead_host(start, tmp_path):
    fans, deaths = tmp_path / "fans", tmp_path / "deaths"
    gmetad = start(LISTEN, rule("fan", "fan* == 0 on gpu*", fans), rule("dead", "down", deaths),
                   rule("elsewhere", "down in other", deaths))
    gpu, other = Spoof("10.0.0.1", "gpu1"), Spoof("10.0.0.2", "login")
    for host in other, gpu:
        send(PORT, host.describe(Metric("fan2", dmax=1)), host.value("fan2", 0))
    send(PORT, *gpu.heartbeat(1))
    wait_for_lines(fans, "fan|firing|c|gpu1|fan2|0", "fan|gone|c|gpu1|fan2|0")
    wait_for_lines(deaths, "dead|firing|c|gpu1||")
    assert [alert["metric"] for alert in gmetad.status()["alerts"]] == [None]
    send(PORT, *gpu.heartbeat(60))
    wait_for_lines(deaths, "dead|firing|c|gpu1||", "dead|cleared|c|gpu1||")


def test_commands_that_fail_or_hang_hold_up_nothing(start, tmp_path):
    gmetad = start(LISTEN, 'alert "fails" "a > 0" "exit 3"',
                   f'alert "hangs" "b > 0" "touch {tmp_path}/began; sleep 50"')
    host = Spoof("10.0.0.1", "h")
    send(PORT, host.describe(Metric("a")), host.describe(Metric("b")), host.value("a", 1))
    gmetad.daemon.wait_for_log('the command of alert "fails" exited with status 3')
    send(PORT, host.value("b", 1))
    wait_for((tmp_path / "began").exists, "the command")
    assert len(gmetad.status()["alerts"]) == 2
    assert gmetad.daemon.stop() == 0
