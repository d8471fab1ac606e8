"""Disks that are full, read-only or damaged."""
import fcntl
import shutil
import subprocess
from contextlib import suppress

import pytest

from harness.gmetad import Source, cluster_xml, host_xml, metric_xml, rows
from harness.waiting import wait_for


@pytest.fixture
def disk(tmp_path):
    """A small file system for the RRDs of a gmetad in this folder."""
    root = tmp_path / "state/rrds"
    root.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", root], check=True)
    yield root
    subprocess.run(["umount", "--lazy", root], check=True)


def fill(disk):
    with suppress(OSError), open(disk / "filler", "ab", buffering=0) as filler:
        for _ in range(1024):
            filler.write(bytes(4096))


def counting(past, names):
    return Source(lambda n: cluster_xml("c", past + n, [
        host_xml("h", *(metric_xml(name, n) for name in names))]))


def assert_whole(gmetad, source, past, name, first=1):
    last = source.polls
    source.wait_for_poll(last + 1)
    gmetad.flush()
    assert rows(gmetad.rrds / f"c/h/{name}.rrd", past + first - 1, past + last) == {
        past + n: n for n in range(first, last + 1)}


def test_a_full_disk_is_survived(start, disk, past):
    names = ["old", *(f"m{number}" for number in range(20))]
    source = counting(past, names)
    gmetad = start(f'data_source "c" 1 {source.endpoint}', folder=disk.parent)
    source.wait_for_poll(2)
    gmetad.flush()
    fill(disk)
    names.append("new")
    first = source.polls + 1
    names.extend(f"more{number}" for number in range(20))
    wait_for(lambda: fill(disk) or gmetad.problem("cannot write the journal")
             and gmetad.problem("cannot create"), "both problems")
    assert all("No space left" in problem for problem in gmetad.status()["problems"])
    assert "No space left" in gmetad.flush(check=False).stderr

    seen = source.polls + 2
    wait_for(lambda: fill(disk) or int(gmetad.value("c/h/new")) >= seen, "the live view to go on")
    assert sum("No space left" in line and "roster" not in line
               for line in gmetad.daemon.log.splitlines()) == 2
    (disk / "filler").unlink()
    wait_for(lambda: not gmetad.status()["problems"], "writing to resume")
    assert_whole(gmetad, source, past, "old")
    assert_whole(gmetad, source, past, "more19", first + 1)
    assert not list(disk.rglob(".vagus-draft*"))


def room(disk):
    """The bytes above the floor, which is a twentieth of the disk."""
    space = shutil.disk_usage(disk)
    return space.free - space.total // 20


def test_rrds_stop_at_the_floor(start, disk, past):
    names = [f"m{number:02}" for number in range(30)]
    source = counting(past, names)
    gmetad = start(f'data_source "c" 1 {source.endpoint}', 'RRAs "RRA:AVERAGE:0.5:1:15000"',
                   "unsummarized_metrics m", f'journal_dir "{disk.parent}/journal"',
                   f'stream_socket "{disk.parent}/gmetad.sock"', folder=disk.parent)
    assert "floor of free space" in wait_for(lambda: gmetad.problem("cannot create"), "the problem")
    assert 0 <= room(disk) < 130_000

    subprocess.run(["mount", "-o", "remount,size=6m", disk], check=True)
    wait_for(lambda: not gmetad.status()["problems"], "writing to resume")
    assert rows(disk / "c/h/m29.rrd", past, past + 1) == {past + 1: 1}


def test_below_the_floor_nothing_grows_and_rrds_are_still_written(start, disk, past):
    names = ["old"]
    source = counting(past, names)
    gmetad = start(f'data_source "c" 1 {source.endpoint}', "unsummarized_metrics old",
                   folder=disk.parent)
    wait_for((disk / "c/h/old.rrd").exists, "the file")
    (disk / "filler").write_bytes(bytes(room(disk) + 40_000))
    assert "floor of free space" in wait_for(lambda: gmetad.problem("the journal"), "the problem")

    def sizes():
        return {path: path.stat().st_size for path in disk.rglob("*")}

    assert_whole(gmetad, source, past, "old")
    before = sizes()
    names.append("new")
    first = source.polls + 1
    wait_for(lambda: gmetad.problem("cannot create") and source.polls > first, "the other problem")
    assert sizes().items() <= before.items()

    (disk / "filler").unlink()
    wait_for(lambda: not gmetad.status()["problems"], "writing to resume")
    assert_whole(gmetad, source, past, "new", first)


def test_a_start_on_a_read_only_disk(start, disk, past):
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    source = counting(past, ["m"])
    gmetad = start(f'data_source "c" 1 {source.endpoint}', folder=disk.parent)
    wait_for(lambda: gmetad.problem("Read-only") and int(gmetad.value("c/h/m") or 0) > 1,
             "the problem")
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    wait_for(lambda: not gmetad.status()["problems"], "writing to begin")
    assert_whole(gmetad, source, past, "m")


def test_the_backlog_is_bounded(start, disk, past):
    fill(disk)
    source = counting(past, [f"m{number}" for number in range(100)])
    gmetad = start(f'data_source "c" 1 {source.endpoint}', "max_backlog 4K", folder=disk.parent)
    wait_for(lambda: gmetad.problem("max_backlog") and source.polls > 2, "the limit")
    assert gmetad.figure("backlog_samples") <= 4096 / 16
    assert gmetad.figure("samples_dropped_total") >= 100


def test_a_corrupt_file_costs_only_itself(start, tmp_path, past):
    host = tmp_path / "state/rrds/c/h"
    host.mkdir(parents=True)
    subprocess.run(["rrdtool", "create", host / "cut.rrd", "DS:sum:GAUGE:8:U:U",
                    "RRA:AVERAGE:0.5:1:5000"], check=True)
    subprocess.run(["rrdtool", "create", host / "good.rrd", "-s", "1", "-b", str(past),
                    "DS:sum:GAUGE:8:U:U", "RRA:AVERAGE:0.5:1:600", "RRA:HWPREDICT:9:0.1:0.1:3"],
                   check=True)
    forecast = bytearray((host / "good.rrd").read_bytes())
    forecast[forecast.index(b"HWPREDICT") + 67] = 0x7f  # in the index of its seasonal RRA
    # It has five RRAs after AVERAGE, and the header ends in the current row of each.
    season = bytearray((host / "good.rrd").read_bytes())
    season[season.index(b"SEASONAL") + 24] = 1  # its count of rows
    season[len(season) - 8 * (600 + 9 + 3 + 3 + 9 + 3) - 8 * 4] = 0
    damage = {"cut": (host / "cut.rrd").read_bytes()[:5000], "noise": b"noise" * 999, "empty": b"",
              "forecast": bytes(forecast), "season": bytes(season),
              "type": (host / "good.rrd").read_bytes().replace(b"GAUGE", b"GAUGF"),
              "function": (host / "good.rrd").read_bytes().replace(b"AVERAGE", b"AVERAGF")}
    for name, content in damage.items():
        (host / f"{name}.rrd").write_bytes(content)
    source = counting(past, [*damage, "good"])
    gmetad = start(f'data_source "c" 1 {source.endpoint}', folder=tmp_path / "state")
    wait_for(lambda: gmetad.problem("is damaged") and source.polls > 1, "the problem")
    assert gmetad.flush(check=False).returncode == 2
    assert rows(host / "good.rrd", past, past + 1) == {past + 1: 1}
    assert damage == {name: (host / f"{name}.rrd").read_bytes() for name in damage}

    # Their samples outlast a checkpoint and a restart, until the files are moved away.
    gmetad.daemon.stop()
    for name in damage:
        (host / f"{name}.rrd").unlink()
    gmetad.start()
    gmetad.flush()
    assert rows(host / "noise.rrd", past, past + 1) == {past + 1: 1}


def test_a_computed_source_is_left_alone(start, tmp_path, past):
    path = tmp_path / "state/rrds/c/h/m.rrd"
    path.parent.mkdir(parents=True)
    subprocess.run(["rrdtool", "create", path, "-s", "1", "-b", str(past), "DS:sum:GAUGE:8:U:U",
                    "RRA:AVERAGE:0.5:1:600"], check=True)
    content = path.read_bytes().replace(b"GAUGE\0\0", b"COMPUTE")
    path.write_bytes(content)
    source = counting(past, ["m"])
    gmetad = start(f'data_source "c" 1 {source.endpoint}', folder=tmp_path / "state")
    wait_for(lambda: gmetad.problem("m.rrd has a computed data source"), "the problem")
    assert path.read_bytes() == content


def test_the_cause_is_that_of_the_file_that_failed(start, tmp_path, past):
    """Others are created after it, in the same batch."""
    (tmp_path / "state/rrds/c/h/a.rrd").mkdir(parents=True)
    gmetad = start(f'data_source "c" 1 {counting(past, ["a", "b"]).endpoint}',
                   folder=tmp_path / "state")
    gmetad.daemon.wait_for_log("warning: ")
    assert "c/h/a.rrd: Is a directory" in gmetad.daemon.log.splitlines()[0]


def test_a_file_that_a_reader_has_locked_is_written_later(start, past):
    source = counting(past, ["m"])
    gmetad = start(f'data_source "c" 1 {source.endpoint}')
    wait_for((gmetad.rrds / "c/h/m.rrd").exists, "the file")
    with open(gmetad.rrds / "c/h/m.rrd") as reader:
        fcntl.lockf(reader, fcntl.LOCK_SH)
        wait_for(lambda: gmetad.problem("m.rrd"), "the problem")
    assert_whole(gmetad, source, past, "m")


def test_a_second_gmetad_is_refused(start, local, tmp_path):
    first = start('listen "c" 127.0.0.1:8656')
    config = tmp_path / "second.conf"
    config.write_text(f'setuid off\ndata_source "c" localhost\nrrd_rootdir {first.rrds}\n'
                      f"journal_dir {tmp_path}/journal\n")
    second = local.run("gmetad", "-f", "-c", config, check=False)
    assert second.returncode == 1
    assert f"the folder {first.rrds} is in use by another gmetad" in second.stderr
