"""The command lines of gmond, gmetric and gstat, and gmond as a service."""
import pwd
import signal
import socket
from pathlib import Path

import pytest

from harness.gmond import LOOPBACK, PORT, Gmond, group
from harness.peers import PEERS
from harness.processes import stop_detached
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

PLAIN = "globals { setuid = no }"


def test_check_says_where_data_really_goes(local, write):
    result = local.run("gmond", "--check", "-c", write("g.conf", PLAIN + """
        udp_send_channel { host = head mcast_join = 239.2.11.71 }
        udp_send_channel { host = localhost port = 8650 }
        udp_recv_channel { mcast_join = 239.2.11.72 }
        tcp_accept_channel { gzip_output = yes
          acl { default = deny access { ip = 10.0.0.0 mask = 8 action = allow } } }
        """ + group("load_one")))
    for line in ["Sends by multicast to 239.2.11.71:8649, ttl 1, on the interface of its route, "
                 "and not to head", "Sends by unicast to 127.0.0.1:8650 (localhost)",
                 "Hears the multicast group 239.2.11.72, port 8649, open to all",
                 "Serves gzipped XML on any IPv4 address, port 8649, allows 10.0.0.0/8, "
                 "denies others",
                 "Repeats everything every 40 s, for receivers that have restarted"]:
        assert line in result.stdout.splitlines()
    assert "g.conf:2: udp_send_channel: mcast_join overrules host" in result.stderr
    assert "no udp_recv_channel joins 239.2.11.71" in result.stderr


def test_debians_file_and_our_own_pass_the_check(local, write):
    assert "Collects 34 metrics" in \
        local.run("gmond", "--check", "-c", PEERS / "etc/ganglia/gmond.conf").stdout
    own = write("g.conf", local.run("gmond", "-t").stdout + PLAIN)
    assert local.run("gmond", "--check", "-c", own).stderr == ""
    assert 10 < float(local.run("gmond", "-b", "-c", own).stdout.split()[0]) < 200


def test_includes_are_found_beside_the_file_and_blamed_by_name(local, write):
    write("conf.d/a.conf", group("load_one"))
    write("conf.d/b.conf", "include ('../more')\r\n")
    write("more", group("load_five"))
    main = write("g.conf", PLAIN + LOOPBACK + "include ('conf.d/*.conf') include(\"none/*.conf\")")
    assert "Collects 2 metrics" in local.run("gmond", "--check", "-c", main).stdout
    write("more", '\ncollection_group { metric { name_match = "(" } }')
    assert 'more:2: name_match "("' in local.run("gmond", "--check", "-c", main, check=False).stderr
    write("more", "include ('g.conf')")
    assert "include itself" in local.run("gmond", "--check", "-c", main, check=False).stderr


@pytest.mark.parametrize("words, text, message", [
    (["-r", "old.conf"], LOOPBACK, "Ganglia 2.5 is not supported"),
    ([], LOOPBACK + "globals { mute = yes deaf = yes }", "both deaf and mute"),
    ([], "tcp_accept_channel { port = 7 }", "0.0.0.0:7: Address already in use"),
    ([], "udp_recv_channel { bind = 10.9.9.9 retry_bind = no }", "10.9.9.9:8649"),
    ([], LOOPBACK + "globals { setuid = yes user = nosuch }", 'no user "nosuch"'),
    (["-p", "/nonexistent/pid"], LOOPBACK, "/nonexistent/pid"),
])
def test_a_failed_start_says_why_even_in_the_background(local, write, words, text, message):
    with socket.create_server(("", 7)):
        result = local.run("gmond", "-c", write("g.conf", PLAIN + text), *words, check=False)
    assert result.returncode == 1 and message in result.stderr


def test_it_detaches_and_gives_up_root(real_root, local, write, tmp_path):
    write("plugins/who", "#!/bin/sh\necho uid $(id -u)\n", 0o755)
    write("g.conf", LOOPBACK + 'globals { plugin_dir = "plugins" }' + group("location"))
    local.run("gmond", "-c", "g.conf", "-p", "pid", "-l", "4,5,6", cwd=tmp_path)
    pid = int((tmp_path / "pid").read_text())
    try:
        nobody = pwd.getpwnam("nobody").pw_uid
        assert f"Uid:\t{nobody}\t{nobody}\t{nobody}" in Path(f"/proc/{pid}/status").read_text()
        for wanted in f'"uid" VAL="{nobody}"', 'LOCATION="4,5,6"':
            wait_for(lambda: wanted.encode() in socket.create_connection(
                ("127.0.0.1", PORT)).makefile("rb").read(), wanted)
        second = local.run("gmond", "-c", "g.conf", "--pid-file=pid", cwd=tmp_path, check=False)
        assert second.returncode == 1 and "is still running" in second.stderr
    finally:
        stop_detached(pid)


def test_debug_stays_in_the_foreground_and_logs_what_plugins_say(local, write):
    write("plugins/p", "#!/bin/sh\necho m 1; echo working >&2\n", 0o755)
    path = write("g.conf", PLAIN + LOOPBACK + 'globals { plugin_dir = "plugins" }')
    daemon = local.start("gmond", "-d", "1", "-c", path)
    daemon.wait_for_log("p says: working")
    assert daemon.running and daemon.stop() == 0


def test_sighup_reloads_keeps_what_was_heard_and_survives_a_bad_file(start):
    gmond = start(group("load_one"))
    host = Spoof("1.1.1.1", "h")
    send(PORT, host.describe(Metric("m")), host.value("m", 1))
    gmond.wait_for("m", host="h")

    with socket.create_server(("", 7)):
        for text, message in [("globals { colour = red }", "no such option 'colour'"),
                              ("tcp_accept_channel { port = 7 }", "Address already in use")]:
            gmond.write(LOOPBACK + "cluster { name = other }" + text)
            gmond.daemon.send(signal.SIGHUP)
            gmond.daemon.wait_for_log(f"{message}; the configuration stays as it was")
            gmond.wait_for("load_one")

    gmond.write(LOOPBACK + group("load_five") + "globals { host_dmax = 999 }")
    gmond.daemon.send(signal.SIGHUP)
    gmond.daemon.wait_for_log("reloaded")  # a reload cuts off whoever is reading the XML
    gmond.wait_for("load_five")
    assert gmond.metrics("h")[""]["DMAX"] == "999" and "m" in gmond.metrics("h")

    gmond.write(LOOPBACK + "cluster { name = other }" + group("gmond_hosts"))
    gmond.daemon.send(signal.SIGHUP)
    wait_for(lambda: gmond.daemon.log.count("reloaded") == 2, "the new name")
    gmond.wait_for("gmond_hosts", "1")
    assert list(gmond.hosts()) == ["localhost"]
    assert gmond.daemon.stop() == 0


@pytest.mark.parametrize("words, message", [
    ("-n a -v 1", "needs --name, --value and --type"),
    ("-n a -v x -t int32", '"x" is no number'),
    ("-n a -v 1 -t real", '"real" is no type'),
    ("-n a -v 1 -t int8 -x soon", "--tmax: "),
    ("-n a -v 1 -t int8 -S name", "IP:NAME"),
    ("-H", "needs --spoof"),
    pytest.param(f"-n a -t string -v {'x' * 2000}", "does not fit", id="long"),
])
def test_gmetric_names_what_is_wrong(local, write, words, message):
    result = local.run("gmetric", "-c", write("g.conf", LOOPBACK), *words.split(), check=False)
    assert result.returncode == 1 and message in result.stderr


def test_gmetric_reaches_the_channels_that_work(local, write, ear):
    path = write("g.conf", "udp_send_channel { host = 10.9.9.9 }" + ear.channel)
    result = local.run("gmetric", "-c", path, "-n", "a", "-v", "1", "-t", "int8", check=False)
    assert result.returncode == 1 and "10.9.9.9" in result.stderr
    assert ear.until("a")[-1].value == "1"


def test_gstat_reads_gzip(local):
    gmond = Gmond(local, LOOPBACK.replace("accept_channel {", "accept_channel { gzip_output = yes")
                  + group("cpu_num"))
    cpus = gmond.wait_for("cpu_num")["VAL"]
    with gmond.connect() as connection:
        assert connection.recv(2) == b"\x1f\x8b"
    assert local.run("gstat", "-am").stdout == f"localhost:{cpus}\n"
    result = local.run("gstat", "-p", "1", check=False)
    assert result.returncode == 255 and "localhost port 1: cannot connect" in result.stderr
