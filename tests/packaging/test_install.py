"""`cmake --install`, used with the checkout and the build out of sight."""
import re

import pytest

from harness.cluster import start_ready
from harness.waiting import wait_for


def test_the_main_job_runs(host):
    start_ready(host, "vagus", "up")
    assert host.run("vagus", "run", "-k", "echo {} $VAGUS_NODE", ":::", "a", "b").stdout == \
        "a elsewhere\nb elsewhere\n"
    assert "uPlot" in host.run("curl", "-fs", "127.0.0.1:8650/uplot.js").stdout
    host.run("curl", "-fso", "load.png", "127.0.0.1:8650/graph.php?g=load_report")


def test_gmond_finds_its_helpers(host, prefix):
    plugins = host.folder / "plugins"
    plugins.mkdir()
    host.run("cc", "-shared", "-fPIC", f"-I{prefix}/include", "-o", plugins / "open_files.so",
             prefix / "share/doc/vagus/examples/plugins/open_files.c")
    (host.folder / "gmond.conf").write_text(f"""
        globals {{ setuid = no  default_metrics = yes  plugin_dir = "{plugins}" }}
        udp_send_channel {{ host = 127.0.0.1  port = 8649 }}
        udp_recv_channel {{ port = 8649 }}
        tcp_accept_channel {{ port = 8649 }}""")
    gmond = start_ready(host, "gmond", "-f", "-c", "gmond.conf")
    wait_for(lambda: 'NAME="open_files"' in host.run("bash", "-c", "cat </dev/tcp/127.0.0.1/8649")
             .stdout, "the plugin's metric")
    assert "warning" not in gmond.log


@pytest.mark.parametrize("daemon", ["gmond", "gmetad"])
def test_the_default_configuration_is_sound(host, prefix, daemon):
    result = host.run(prefix / "sbin" / daemon, "--check", "-c",
                      prefix / f"share/vagus/etc/ganglia/{daemon}.conf")
    assert "239.2.11.71" in result.stdout
    assert [line for line in result.stderr.splitlines() if 'no user "ganglia"' not in line] == []


def test_the_units_pass_systemd_analyze(host, prefix):
    units = sorted(prefix.glob("lib/systemd/system/*"))
    assert len(units) == 4
    result = host.run("systemd-analyze", "verify", "--man=no", *units)
    assert result.stdout + result.stderr == ""


def test_the_man_pages_are_sound(host, prefix):
    pages = list(prefix.glob("share/man/*/*"))
    assert "vagus" in {page.stem for page in pages}
    complaints = host.run("mandoc", "-Tlint", "-Wwarning", *pages, check=False).stdout.splitlines()
    assert [line for line in complaints if " date" not in line] == []


def test_the_man_page_has_every_command_and_option(host, prefix):
    overstruck = host.run("mandoc", "-Tascii", prefix / "share/man/man1/vagus.1").stdout
    page = re.sub(".\b", "", overstruck)
    sections = dict(re.findall(r"^   (\w[\w-]*)\n((?:(?:     .*)?\n)+)", page, re.M))
    commands = re.findall(r"^  (\w[\w-]*)", host.run("vagus", "--help").stdout, re.M)
    assert "submit" in commands
    for command in commands:
        for option in re.findall(r"--[a-z-]+", host.run("vagus", "help", command).stdout):
            assert option in sections[command]
