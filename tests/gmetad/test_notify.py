"""Who is told of alerts, how often, and what the logbook keeps."""
import email
import http.server
import json
import os
import shutil
import signal
import threading
import time
import urllib.request
from pathlib import Path

import pytest

from harness.dashboard import HTTP_PORT, api, fetch
from harness.gmetad import Source, cluster_xml, host_xml, metric_xml
from harness.peers import PEERS, peer
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

PORT = 8656
LISTEN = f'listen "c" 1 127.0.0.1:{PORT}'
HOT = 'alert "hot" "temp > 85"'
TEMP = Metric("temp_a", family="temp", labels=(("chip", "a"), ("host", "forged")))


def heat(value, *names):
    for name in names:
        host = Spoof("10.0.0.1", name)
        send(PORT, host.describe(TEMP), host.value(TEMP.name, value))


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def pager(path):
    return f"notify command 'echo \"$VAGUS_SUMMARY\" >>{path}'"


def vagus(gmetad, *words, **options):
    return gmetad.host.run("vagus", *words, "--rrd-root", gmetad.rrds, **options)


def listed(gmetad, *words):
    return json.loads(vagus(gmetad, *words, "--json").stdout)


@pytest.fixture
def hook():
    """A webhook that keeps what it is sent, once it has refused `refusals` posts."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.refusals -= 1
            if server.refusals < 0:
                server.posts.append((self.path, self.headers["Content-Type"], body))
            self.send_response(200 if server.refusals < 0 else 503)
            self.end_headers()

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.posts, server.refusals = [], 0
    server.url = f"http://127.0.0.1:{server.server_port}/hook?key={{a,b}}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


def test_a_dead_collector_makes_one_message(start, tmp_path):
    own, pages = tmp_path / "own", tmp_path / "pages"
    names = [f"n{number:02}" for number in range(21)]

    def document(_):
        return cluster_xml("c", int(time.time()),
                           [host_xml(name, age=at % 2, tmax=1) for at, name in enumerate(names)])

    source = Source(document)
    gmetad = start(f"data_source c 1 {source.endpoint}", "notify_wait 1", pager(pages),
                   f"alert dead down 'echo $VAGUS_STATE on $VAGUS_HOST: $VAGUS_HOSTS >>{own}'")
    source.wait_for_poll(1)
    source.close()
    wait_for(lambda: lines(own) and lines(pages), "the messages")
    assert len(gmetad.status()["alerts"]) == 21
    Source(document, port=source.port)
    wait_for(lambda: len(lines(own)) > 1 and len(lines(pages)) > 1, "the end")
    assert lines(pages) == ["dead: firing on 21 hosts", "dead: cleared on 21 hosts"]
    assert [(line.partition(":")[0], sorted(line.split()[4:])) for line in lines(own)] == \
        [("firing on 21 hosts", names), ("cleared on 21 hosts", names)]


def test_mail_and_a_webhook_that_fails_at_first(start, tmp_path, hook):
    (tmp_path / "sendmail").write_text(f'#!/bin/sh\ncat >{tmp_path}/draft\necho "$@" '
                                       f'>{tmp_path}/flags\nmv {tmp_path}/draft {tmp_path}/mail\n')
    (tmp_path / "sendmail").chmod(0o755)
    hook.refusals = 2
    gmetad = start(LISTEN, HOT, 'alert "other" "temp > 0"', "gridname Physics", "notify_wait 2",
                   'notify mail "ann@localhost, bob@localhost" hot',
                   f'notify webhook "{hook.url}" "h*"',
                   entrance=["env", f"PATH={tmp_path}:{os.environ['PATH']}"])
    odd = "<!channel>\nforged"
    heat(90, "n1", odd)
    heat(50, "n1")

    mail = email.message_from_bytes(wait_for((tmp_path / "mail").read_bytes, "the mail"))
    assert mail["To"] == "ann@localhost, bob@localhost"
    assert mail["Subject"] == "[Physics] hot: firing on <!channel>?forged, cleared on n1"
    assert lines(tmp_path / "flags") == ["-i -t"]
    assert sorted(mail.get_payload().splitlines()[3:]) == [
        "cleared on n1 in c: temp_a, at 50", "firing on <!channel>?forged in c: temp_a, at 90",
        "firing on n1 in c: temp_a, at 90"]

    problem = wait_for(lambda: gmetad.problem("notify webhook (number 2) failed"), "the failure")
    assert "503" in problem and "key=" not in gmetad.daemon.log
    (path, kind, body), = wait_for(lambda: hook.posts, "the post")
    assert (path, kind, body["alert"], body["count"]) == \
        ("/hook?key={a,b}", "application/json", "hot", 3)
    assert "&lt;!channel&gt;" in body["text"]
    assert {(change["host"], change["state"]) for change in body["changes"]} == \
        {("n1", "firing"), (odd, "firing"), ("n1", "cleared")}
    wait_for(lambda: not gmetad.status()["problems"], "the problem to end")


def test_a_host_with_over_a_thousand_alerts(start, hook):
    names = [f"t{number:04}" for number in range(1001)]
    source = Source(lambda _: cluster_xml("c", int(time.time()), [
        host_xml("other", metric_xml("t", 9)),
        host_xml("sick", *(metric_xml(name, 9) for name in names))]))
    gmetad = start(f"data_source c 3600 {source.endpoint}", "write_rrds off", 'alert hot "t* > 1"',
                   f"http_listen 127.0.0.1:{HTTP_PORT}", "notify_wait 1h",
                   f'notify webhook "{hook.url}"')
    wait_for(lambda: api("grid")["alerts"] == 1002, "the alerts")
    pages = [api("alerts", host="sick", offset=offset) for offset in (0, 1000)]
    assert [[alert["metric"] for alert in page] for page in pages] == [names[:1000], names[1000:]]
    for term, count, cut in ("t0", 31, True), ("t000", 10, False):
        answer = fetch("/api/metrics_autocomplete.php", term=term).json
        assert (len(answer["message"]), answer["cut"]) == (count, cut)
    assert gmetad.daemon.stop() == 0
    (*_, body), = wait_for(lambda: hook.posts, "the message")
    assert (body["count"], len(body["changes"])) == (1002, 1000)
    assert body["summary"] == "hot: firing on 2 hosts" and "and 2 more" in body["text"]


def test_an_alert_that_flaps_is_told_by_its_last_state(start, tmp_path):
    pages = tmp_path / "pages"
    gmetad = start(LISTEN, HOT, "notify_wait 1h",
                   f"notify command 'echo $VAGUS_STATE $VAGUS_SUMMARY >>{pages}'")
    for values, last in ((90, 50, 90, 50), "cleared"), ((91, 50, 92), "firing"):
        pages.write_text("")
        for value in values:
            heat(value, "n1")
        wait_for(lambda: gmetad.daemon.log.count('alert "hot"') == len(values), "each change")
        assert gmetad.daemon.stop() == 0
        assert wait_for(lambda: lines(pages), "the message") == [f"{last} hot: {last} on n1"]
        gmetad.start()


def test_a_mended_receiver_does_not_wait_behind_the_wrong_one(start, tmp_path):
    pages = tmp_path / "pages"
    gmetad = start(LISTEN, HOT, "notify_wait 0", "notify command false")
    heat(90, "n1")
    wait_for(lambda: gmetad.problem("trying again"), "the failure")
    gmetad.config.write_text(
        gmetad.config.read_text().replace("notify command false", pager(pages)))
    vagus(gmetad, "reload")
    heat(90, "n2")
    assert wait_for(lambda: lines(pages), "the message") == ["hot: firing on n2"]
    wait_for(lambda: "exited with status 1\n" in gmetad.daemon.log, "the last try")
    assert gmetad.status()["problems"] == []


def test_alertmanager(start, local, tmp_path):
    (tmp_path / "am.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]\n")
    # Debian's build looks for its templates in /usr/share.
    local.start("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /usr/share && exec "$@"',
                PEERS / "usr/share", *peer("prometheus-alertmanager"),
                f"--config.file={tmp_path}/am.yml", f"--storage.path={tmp_path}/am",
                "--web.listen-address=127.0.0.1:9093", "--cluster.listen-address=")

    def active():
        with urllib.request.urlopen("http://127.0.0.1:9093/api/v2/alerts") as answer:
            return {alert["labels"]["host"]: alert for alert in json.load(answer)}

    wait_for(lambda: active() == {}, "Alertmanager")
    gmetad = start(LISTEN, HOT, "notify alertmanager http://127.0.0.1:9093")
    vagus(gmetad, "silence", "--hosts", "quiet", "--for", "1h")
    heat(90, "quiet", "n1", b"n\xff")
    wait_for(lambda: set(active()) == {"n1", "n\ufffd"}, "two alerts")
    assert active()["n1"]["labels"] == {"alertname": "hot", "cluster": "c", "host": "n1",
                                        "metric": "temp_a", "chip": "a"}
    assert active()["n1"]["annotations"] == {"condition": "temp > 85", "value": "90"}
    heat(50, "n1")
    wait_for(lambda: set(active()) == {"n\ufffd"}, "one to be resolved")
    assert gmetad.status()["problems"] == []


def test_silences_and_the_history_outlast_a_restart(start, tmp_path):
    pages = tmp_path / "pages"
    gmetad = start(LISTEN, HOT, "notify_wait 0", pager(pages))
    heat(90, "n01")
    wait_for(lambda: lines(pages), "the first message")
    silence = vagus(gmetad, "silence", "hot", "--hosts", "n[03,01],x*,n?2", "--for", "1h",
                    "--reason", "new fans").stdout.strip()
    heat(91, "n02", "n03")
    wait_for(lambda: len(listed(gmetad, "alerts")) == 3, "three alerts")
    heat(50, "n03", "n01")
    wait_for(lambda: len(lines(pages)) == 2, "the end of the one that was told")
    assert gmetad.daemon.stop() == 0
    gmetad.start()

    assert [(alert["host"], alert["silence"]) for alert in listed(gmetad, "alerts")] == \
        [("n02", int(silence))]
    assert f"silenced by {silence}" in vagus(gmetad, "alerts").stdout
    assert "n[03,01]" in vagus(gmetad, "silence").stdout
    assert sorted((past["hosts"], past["value"], past["end"] is None)
                  for past in listed(gmetad, "alerts", "--history")) == \
        [("n01", 90, False), ("n02", 91, True), ("n03", 91, False)]
    assert len(listed(gmetad, "alerts", "--since", "1h", "--host", "n03")) == 1

    vagus(gmetad, "silence", "--end", silence)
    assert listed(gmetad, "silence") == []
    vagus(gmetad, "silence", "*", "--for", "2s")
    heat(92, "n04")
    wait_for(lambda: len(lines(pages)) == 4, "a silence to run out")
    assert lines(pages) == ["hot: firing on n01", "hot: cleared on n01", "hot: firing on n02",
                            "hot: firing on n04"]


@pytest.mark.parametrize("words, cause", [
    (["silence", "hot"], "say for how long"),
    (["silence", "--for", "1h"], "name an alert or some hosts"),
    (["silence", "hot", "--for", "30"], "--for"),
    (["silence", "hto", "--for", "1h"], 'there is no alert "hto"'),
    (["silence", "--hosts", "", "--for", "1h"], "--hosts: it is empty"),
    (["silence", "--hosts", "n[1-", "--for", "1h"], "n[1-"),
    (["silence", "--end", "7"], "there is no silence 7"),
    (["note", "new", "kernel"], "give one text"),
    (["note", "--cluster", "d", "x"], 'there is no cluster "d"'),
    (["note", "x" * 5000], "may have 4096 bytes"),
])
def test_wrong_calls(start, words, cause):
    result = vagus(start(LISTEN, HOT), *words, check=False)
    assert result.returncode == 2 and cause in result.stderr


def saved(gmetad):
    return (gmetad.rrds / ".vagus-journal/alerts").read_bytes()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_message_that_is_gathering_is_not_lost(start, tmp_path, ending):
    pages = tmp_path / "pages"
    gmetad = start(LISTEN, HOT, "notify_wait 1h", pager(pages))
    for count, (value, state) in enumerate([(90, b"firing"), (50, b"cleared")], 1):
        heat(value, "n1")
        wait_for(lambda: state in saved(gmetad), "the file")
        gmetad.daemon.stop(ending)
        gmetad.start()
        wait_for(lambda: len(lines(pages)) == count and state not in saved(gmetad), "the message")
    assert gmetad.daemon.stop() == 0
    assert lines(pages) == ["hot: firing on n1", "hot: cleared on n1"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_messages_that_are_being_retried_are_not_lost(start, tmp_path, hook, ending):
    pages = tmp_path / "pages"
    hook.refusals = 1000
    gmetad = start(LISTEN, HOT, "notify_wait 0", pager(pages), f'notify webhook "{hook.url}"')
    for count, value in enumerate([90, 50], 1):
        heat(value, "n1")
        wait_for(lambda: len(lines(pages)) == count, "the other receiver")
    wait_for(lambda: gmetad.problem("trying again") and b"VAGUS_" not in saved(gmetad), "a failure")
    gmetad.daemon.stop(ending)
    assert b"key=" not in saved(gmetad)
    hook.refusals = 0
    gmetad.start()
    wait_for(lambda: hook.posts and "cleared" in hook.posts[-1][2]["summary"], "the end")
    # A curl that outlives a killed gmetad may repeat the first.
    assert {body["summary"] for *_, body in hook.posts[:-1]} == {"hot: firing on n1"}
    assert len(lines(pages)) == 2


def test_whoever_hears_of_an_alert_hears_of_its_end(start, tmp_path):
    """The first message kills gmetad, as early as anybody can know of the alert."""
    pages = tmp_path / "pages"
    gmetad = start(LISTEN, f"{HOT} 'test -e {pages} || kill -KILL $PPID; "
                           f"echo $VAGUS_STATE >>{pages}'")
    heat(90, "n1")
    wait_for(lambda: lines(pages) and not gmetad.daemon.running, "the kill")
    gmetad.start()
    heat(50, "n1")
    wait_for(lambda: "cleared" in lines(pages), "the end")
    assert lines(pages) == ["firing", "firing", "cleared"]


def test_what_has_left_the_settings_during_a_restart(start, tmp_path):
    pages = tmp_path / "pages"
    gmetad = start(LISTEN, HOT, "notify_wait 0", pager(pages), "notify command false")
    heat(90, "n1")
    wait_for(lambda: lines(pages) and gmetad.problem("trying again"), "a message and a failure")
    assert gmetad.daemon.stop() == 0
    gmetad.config.write_text(
        gmetad.config.read_text().replace(HOT, "").replace("notify command false", ""))
    gmetad.start()
    wait_for(lambda: lines(pages) == ["hot: firing on n1", "hot: gone on n1"], "the end")
    assert "is given up, since its command has changed" in gmetad.daemon.log
    assert [past["text"] for past in listed(gmetad, "alerts", "--history")] == ["temp > 85"]


def test_version_1_of_the_alerts(start, tmp_path):
    journal = tmp_path / "old/rrds/.vagus-journal"
    journal.mkdir(parents=True)
    shutil.copy(Path(__file__).parent / "fixtures/alerts-1", journal / "alerts")
    gmetad = start(LISTEN, HOT, "notify command 'cat >>$PAGES'", folder=tmp_path / "old",
                   entrance=["env", f"PAGES={tmp_path}/pages"])
    wait_for(lambda: "firing on n1 in c: temp_a, at 90" in lines(tmp_path / "pages"), "the message")
    assert [alert["host"] for alert in listed(gmetad, "alerts")] == ["n1"]
    vagus(gmetad, "forget", "n1")
    assert listed(gmetad, "alerts") == []


def test_notes_survive_a_crash(start):
    gmetad = start(LISTEN)
    wrong = vagus(gmetad, "note", "a mistake").stdout.strip()
    vagus(gmetad, "note", "--remove", wrong)
    vagus(gmetad, "note", "--at", "2h", "--for", "30m", "--hosts", "gpu*", "new \x1b[2J kernel")
    wait_for(lambda: b"kernel" in (gmetad.rrds / ".vagus-journal/logbook").read_bytes(), "the file")
    gmetad.daemon.stop(signal.SIGKILL)
    gmetad.start()
    note, = listed(gmetad, "note")
    assert (note["text"], note["hosts"], note["user"]) == ("new \x1b[2J kernel", "gpu*", "root")
    assert note["end"] - note["start"] == pytest.approx(1800) and note["id"] > int(wrong)
    assert "\x1b" not in vagus(gmetad, "note").stdout


def test_version_1_of_the_logbook(start, tmp_path):
    journal = tmp_path / "old/rrds/.vagus-journal"
    journal.mkdir(parents=True)
    shutil.copy(Path(__file__).parent / "fixtures/logbook-1", journal / "logbook")
    gmetad = start(LISTEN, HOT, folder=tmp_path / "old")
    assert [note["text"] for note in listed(gmetad, "note")] == ["new kernel"]
    assert [(past["name"], past["hosts"], past["value"])
            for past in listed(gmetad, "alerts", "--history")] == [("hot", "n1", 90)]
    vagus(gmetad, "silence", "--end", "3")


def test_a_damaged_logbook_is_kept_aside(start, tmp_path):
    journal = tmp_path / "old/rrds/.vagus-journal"
    journal.mkdir(parents=True)
    cut = (Path(__file__).parent / "fixtures/logbook-1").read_bytes()[:-5]
    (journal / "logbook").write_bytes(cut)
    gmetad = start(LISTEN, folder=tmp_path / "old")
    assert [note["text"] for note in listed(gmetad, "note")] == ["new kernel"]
    assert (journal / "logbook.unread").read_bytes() == cut and "is cut off" in gmetad.daemon.log


def test_the_check_misses_curl(local, tmp_path):
    (tmp_path / "gmetad.conf").write_text(f"{LISTEN}\nnotify webhook http://localhost/\n")
    (tmp_path / "sh").symlink_to("/bin/sh")
    words = [shutil.which("gmetad"), "--check", "--adopt", "-c", tmp_path / "gmetad.conf"]
    assert "curl is not installed" in local.run("env", f"PATH={tmp_path}", *words).stdout
    assert "not installed" not in local.run(*words).stdout
