"""gmetad.conf as people write it, and the command line."""
import socket

import pytest

from harness.gmetad import exchange
from harness.peers import PEERS
from harness.processes import stop_detached
from harness.waiting import wait_for

CLEAN = """data_source "my cluster" 20 10.0.0.1 10.0.0.2:8650
gridname "Zürich"
all_trusted on
rrd_rootdir "rrds"
"""
AS_TYPED = ("\ufeff# comment\r\n\r\n  DATA_SOURCE\t'my cluster' 20 \\\r\n  10.0.0.1, 10.0.0.2:8650 "
            "# two\r\nGridName Zürich\r\nAll_Trusted 1\r\nrrd_rootdir rrds/")


def test_a_file_as_typed_reads_as_a_clean_one(check, local):
    clean = check(CLEAN).stdout
    assert 'polls "my cluster" every 20 s at 10.0.0.1:8649, else 10.0.0.2:8650\n' in clean
    assert f"writes RRDs in {local.folder}/rrds," in clean and "trusts everyone" in clean
    assert check(AS_TYPED).stdout == check(AS_TYPED.replace("\n", "")).stdout == clean


def test_debians_file_and_includes(check, tmp_path):
    (tmp_path / "more.d").mkdir()
    (tmp_path / "more.d/a.conf").write_text('data_source "included" 127.0.0.1\n')
    result = check((PEERS / "etc/ganglia/gmetad.conf").read_text() + '\nInclude "more.d/*.conf"\n')
    assert result.stderr == ""
    assert '"this host"' in result.stdout and '"included"' in result.stdout
    assert "runs as ganglia" in result.stdout and "RRA:AVERAGE:0.5:40:52704" in result.stdout


def test_carbons_port_may_stand_in_either_line(check):
    for lines in "carbon_server 10.0.0.3:2004", "carbon_server 10.0.0.3\ncarbon_port 2004":
        assert "exports to Carbon at 10.0.0.3:2004, by TCP\n" in check(CLEAN + lines).stdout


def test_what_we_do_not_act_on_gets_a_warning(check):
    ignored = ["riemann_server", "memcached_parameters", "rrdcached_address", "server_threads"]
    result = check(CLEAN + "".join(f'{name} "x"\n' for name in ignored))
    assert result.returncode == 0
    for line, name in enumerate(ignored, 5):
        assert f"gmetad.conf:{line}: {name} is ignored" in result.stderr


@pytest.mark.parametrize("line, message", [
    ('data_source "c"', 'data_source "c" names no host'),
    ('data_source "c" 0 host', "its step"),
    ('data_source "c" host:99999', "99999"),
    ('data_source "c host', 'a closing " is missing'),
    ("data_source “c” host", "typographic quote"),
    ("colour blue", '"colour" is no directive'),
    ("xml_port = 1", 'without "="'),
    ("all_trusted maybe", "neither on nor off"),
    ('RRAs "RRA:MEAN:0.5:1:10"', "is not like RRA:"),
    ('RRAs "RRA:AVERAGE:0.5:0:10"', "RRA:AVERAGE:0.5:0:10"),
    ('alert "a" "cpu_temp >> 85"', '">>" is none of'),
    ('alert "a" "down for ever"', "ever"),
    ("Include gmetad.conf", "include itself"),
])
def test_a_mistake_is_named_with_its_line(check, line, message):
    result = check(CLEAN + line)
    assert result.returncode == 1
    assert "gmetad.conf:5: " in result.stderr and message in result.stderr


def test_it_detaches_as_debians_unit_expects(real_root, local, tmp_path):
    config, pid_file, rrds = tmp_path / "gmetad.conf", tmp_path / "pid", tmp_path / "rrds"
    rrds.mkdir()
    config.write_text(f'data_source "c" localhost\nrrd_rootdir {rrds}\n')
    command = ["gmetad", "-c", config, f"--pid-file={pid_file}"]

    assert f"may not write to the folder {rrds}" in local.run(*command, check=False).stderr
    rrds.chmod(0o777)
    with socket.create_server(("0.0.0.0", 8652)):
        refused = local.run(*command, check=False)
    assert refused.returncode == 1 and "8652" in refused.stderr

    local.run(*command)
    pid = int(pid_file.read_text())
    assert b"</GANGLIA_XML>" in exchange(8651)
    assert "Uid:\t65534" in open(f"/proc/{pid}/status").read()
    stop_detached(pid)
    assert not (rrds / ".vagus-journal/gmetad.sock").exists()


def test_ganglias_flags(local, tmp_path):
    assert local.run("gmetad", "-V").stdout == local.run("gmetad", "--version").stdout != ""
    assert "--pid-file" in local.run("gmetad", "-h").stdout
    assert "--debug: " in local.run("gmetad", "-d", "much", check=False).stderr

    config, pid_file = tmp_path / "gmetad.conf", tmp_path / "pid"
    for line, flags in ("", ["-d", "2"]), ("debug_level 2", []):
        config.write_text(f'setuid off\nwrite_rrds off\ndata_source "c" 127.0.0.1:1\n{line}\n')
        daemon = local.start("gmetad", f"--conf={config}", "-p", pid_file, *flags)
        wait_for(lambda: daemon.log.count("127.0.0.1 port 1") >= 2, "a detail beside the warning")
        assert int(pid_file.read_text()) == daemon.pid, "it stays in the foreground"
        assert daemon.stop() == 0


def test_flush_without_a_gmetad(local, tmp_path):
    result = local.run("vagus", "flush", "--dir", tmp_path, check=False)
    assert result.returncode == 2 and f"cannot reach gmetad at {tmp_path}" in result.stderr


def test_check_finds_a_folder_that_gmetads_user_cannot_make(real_root, check, tmp_path):
    text = f'listen "c" 127.0.0.1:8656\nsetuid_username nobody\nrrd_rootdir "{tmp_path}/a/rrds"\n'
    result = check(text, options=())
    assert result.returncode == 1 and f"cannot write in {tmp_path}: Permission" in result.stderr
    tmp_path.chmod(0o777)
    assert check(text, options=()).returncode == 0
