"""Power loss for one folder: what a program wrote there after its last sync is discarded.

    power = Power(folder)
    daemon = host.start(*power.entrance, "gmetad", ...)
    daemon.stop(signal.SIGKILL)
    power.cut()

As POSIX allows, a new name is kept only if its folder was synced.
"""
import os
import random
import shutil
from pathlib import Path
from typing import Optional

from harness.paths import BUILD
from harness.processes import Word

PAGE = 4096


class Power:
    """What `folder` holds now counts as synced. Records go to a new folder beside it."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.disk = self.folder.with_name(self.folder.name + ".synced")
        self.sync()

    @property
    def entrance(self) -> list[Word]:
        """The words to put before a command. It keeps the process id that they get."""
        library = BUILD / "tests" / "lib" / "record_syncs.so"
        assert library.exists(), "build the target record_syncs"
        asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return ["env", f"LD_PRELOAD={library}", f"POWER_FOLDER={self.folder}",
                f"POWER_DISK={self.disk}", f"ASAN_OPTIONS={asan}"]

    def sync(self) -> None:
        """Takes all that is in the folder as durable. No program may be writing."""
        shutil.rmtree(self.disk, ignore_errors=True)
        self.disk.mkdir()
        self.record(self.folder)

    def record(self, folder: Path) -> None:
        entries = b""
        for path in folder.iterdir():
            status = path.lstat()
            if path.is_dir():
                self.record(path)
            elif path.is_file():
                shutil.copyfile(path, self.disk / str(status.st_ino))
                os.link(path, self.disk / f"{status.st_ino}.pin")
            else:
                continue
            entries += b"%s %o %d %s\0" % (b"d" if path.is_dir() else b"f", status.st_mode & 0o7777,
                                           status.st_ino, os.fsencode(path.name))
        (self.disk / str(folder.stat().st_ino)).write_bytes(entries)

    def cut(self, chance: Optional[random.Random] = None) -> None:
        """Call it once the program is dead. With `chance`, each page that was written and not
        synced may have reached the disk or not, which leaves torn and half-updated files."""
        for path in self.folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        self.restore(self.folder, self.folder.stat().st_ino, chance)
        self.sync()

    def synced(self, inode: int) -> bytes:
        path = self.disk / str(inode)
        return path.read_bytes() if path.exists() else b""

    def restore(self, folder: Path, folder_inode: int, chance: Optional[random.Random]) -> None:
        for entry in self.synced(folder_inode).split(b"\0")[:-1]:
            kind, mode, inode, name = entry.split(b" ", 3)
            path = folder / os.fsdecode(name)
            if kind == b"d":
                path.mkdir()
                self.restore(path, int(inode), chance)
            else:
                content = self.synced(int(inode))
                pin = self.disk / f"{int(inode)}.pin"
                if chance and pin.exists():
                    content = mix_pages(content, pin.read_bytes(), chance)
                path.write_bytes(content)
            path.chmod(int(mode, 8))


def mix_pages(synced: bytes, written: bytes, chance: random.Random) -> bytes:
    size = chance.randint(len(synced), max(len(synced), len(written)))
    old = synced.ljust(size, b"\0")
    new = written[:size] + old[len(written):]
    return b"".join(chance.choice((old, new))[at:at + PAGE] for at in range(0, size, PAGE))
