"""At each of gmond's limits in docs/limits.md input is taken, and past it refused by name."""
import socket

import pytest

from harness.gmond import PORT, Gmond, group
from harness.spoof import Metric, Spoof, send, xdr
from harness.waiting import wait_for

HOST = Spoof("1.1.1.1", "h")
PLAIN = "globals { setuid = no } udp_send_channel { host = 127.0.0.1 }\n"
MIB = 1 << 20


def metric(name, value=1, host=HOST):
    return host.describe(Metric(name)), host.value(name, value)


def repeated(pattern, count):
    return "".join(pattern.replace("N", str(number)) for number in range(count))


def test_caps_refuse_what_is_new_and_keep_what_is_there(start):
    gmond = start("globals { max_hosts = 2 max_metrics_per_host = 2 max_name_length = 32\n"
                  "max_text_length = 100 }" + group("gmond_dropped_refused"))
    gmond.wait_for("gmond_dropped_refused", "0")
    send(PORT, HOST.describe(Metric("n" * 33)), *metric("a"), *metric("b"),
         HOST.describe(Metric("c")), HOST.value("b", "x" * 101), HOST.value("a", 7),
         Spoof("2.2.2.2", "third").describe(Metric("a")))
    gmond.wait_for("gmond_dropped_refused", "4")
    assert set(gmond.hosts()) == {"localhost", "h"}
    assert {name: m.get("VAL") for name, m in gmond.metrics("h").items()} == \
        {"": None, "a": "7.000000", "b": "1.000000"}
    assert "too long" in gmond.daemon.log


def test_max_metrics_counts_those_of_all_hosts(start):
    gmond = start("globals { max_metrics = 2 }")
    other = Spoof("2.2.2.2", "other")
    send(PORT, *metric("a"), *metric("b", 1, other), *metric("c", 1, other), HOST.value("a", 2))
    gmond.wait_for("a", "2.000000", host="h")
    assert set(gmond.metrics("other")) == {"", "b"}
    assert '"c" of 2.2.2.2:other: the cap on hosts or metrics is reached' in gmond.daemon.log


def test_senders_that_become_no_host_are_capped_too(start):
    gmond = start("globals { max_hosts = 1 }" + group("gmond_dropped_refused"))
    gmond.wait_for("gmond_dropped_refused", "0")
    for number in range(2, 12):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger:
            stranger.bind((f"127.0.0.{number}", 0))
            stranger.sendto(xdr(133, "", "m", 0, "%s", "1"), ("127.0.0.1", PORT))
    gmond.wait_for("gmond_dropped_refused", "10")
    assert list(gmond.hosts()) == ["localhost"]


@pytest.mark.parametrize("setting, most", [(512, 1472), (4000, 4000), (65535, 9216)])
def test_the_size_of_a_datagram(start, setting, most):
    gmond = start(f"globals {{ max_udp_msg_len = {setting} }}")
    send(PORT, *metric("m"), HOST.value("m", 2).ljust(most, b"\0"),
         HOST.value("m", 3).ljust(most + 1, b"\0"))
    gmond.daemon.wait_for_log(f"it is over {most} bytes")
    gmond.wait_for("m", "2.000000", host="h")
    assert ("counts as 9216" in gmond.daemon.log) == (setting > 9216)


def test_the_extras_of_a_metric(local, start):
    gmond = start()

    def gmetric(count):
        return local.run("gmetric", "-c", gmond.path, "-n", "m", "-v", "1", "-t", "int8",
                         "-g", repeated("gN,", count), check=False)

    assert "the metric m has over 32 groups" in gmetric(33).stderr
    assert gmetric(32).returncode == 0 and len(gmond.wait_for("m")["GROUP"]) == 32
    send(PORT, xdr(128, "", "many", 0, "float", "many", "", 3, 60, 0, 33, *["GROUP", "g"] * 33))
    gmond.daemon.wait_for_log("it has over 32 extras")


def nested(write, depth):
    for level in range(depth):
        write(f"level{level}", f"include ('level{level + 1}')" if level + 1 < depth else "")
    return "include ('level0')"


CONFIGURATIONS = {
    "bytes": (lambda _, size: "#" * (size - len(PLAIN)), 4 * MIB, "4194304 bytes"),
    "files": (lambda write, count: f"include ('{write('empty', '').name}')" * (count - 1), 4096,
              "over 4096 files"),
    "nesting": (nested, 10, "nested over 10 deep"),
    "plugins": (lambda _, count: repeated("plugin { name = pN }", count), 256,
                "over 256 plugin sections"),
    "modules": (lambda _, count: repeated("modules { module { name = mN enabled = no } }", count),
                256, "over 256 module sections"),
    "parameters": (lambda _, count: "plugin { name = p" + repeated(" param pN {}", count) + "}",
                   256, "over 256 param sections"),
}


@pytest.mark.parametrize("limit", CONFIGURATIONS)
def test_the_size_of_a_configuration(local, write, limit):
    make, most, message = CONFIGURATIONS[limit]
    local.run("gmond", "--check", "-c", write("g.conf", PLAIN + make(write, most)))
    result = local.run("gmond", "--check", "-c", write("g.conf", PLAIN + make(write, most + 1)),
                       check=False)
    assert result.returncode == 1 and message in result.stderr


def printing(write, name, text):
    return write(name, f"#!/bin/sh\nexec cat {write(name + '.txt', text)}\n", 0o755)


OUTPUTS = {
    "bytes": (lambda size: "m 1 #".ljust(size), 4 * MIB, "more than 4 MiB"),
    "metrics": (lambda count: repeated("mN 1\n", count), 32768, "more than 32768 metrics"),
    "name": (lambda size: "n" * size + " 1", 255, "the name is over 255 bytes"),
    "extras": (lambda count: "m 1" + repeated(" extra:kN=v", count - 1), 32, "over 32 groups"),
}


@pytest.mark.parametrize("limit", OUTPUTS)
def test_the_output_of_a_plugin(local, write, limit):
    make, most, message = OUTPUTS[limit]
    local.run("gmond", "--test-plugin", printing(write, "p", make(most)))
    path = printing(write, "p", make(most + 1))
    result = local.run("gmond", "--test-plugin", path, check=False)
    assert result.returncode == 1 and message in result.stderr
    Gmond(local, PLAIN + f'plugin {{ name = p path = "{path}" }}', port=None) \
        .daemon.wait_for_log(message)


def test_what_waits_to_be_sent(local, write):
    path = printing(write, "p", repeated("mN" + "m" * 200 + " 1\n", 19000))
    long_name = f'globals {{ override_hostname = "{"h" * 100}" }}'
    Gmond(local, PLAIN + long_name + f'plugin {{ name = p path = "{path}" }}', port=None) \
        .daemon.wait_for_log("over 16 MiB are waiting to be sent")


def test_the_plugins_in_the_folder(start, write, tmp_path):
    """Files that anyone may write are refused without a process, but count."""
    for number in range(256):
        write(f"many/p{number:03}", "", 0o666)
    gmond = start(f'globals {{ plugin_dir = "{tmp_path}/many" }}')
    gmond.daemon.wait_for_log("plugin sensors is left out: there are over 256")
    wait_for(lambda: len(gmond.metrics()) == 1 + 256, "the health of each")
