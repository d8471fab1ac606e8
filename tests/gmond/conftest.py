import os
import subprocess
from contextlib import closing, contextmanager

import pytest

from harness.gmond import LOOPBACK, Ear, Gmond


@pytest.fixture
def start(local):
    """A gmond that hears itself on loopback."""
    return lambda text="", **options: Gmond(local, LOOPBACK + text, **options)


@pytest.fixture
def ear():
    with closing(Ear()) as receiver:
        yield receiver


@pytest.fixture
def write(tmp_path):
    """Puts a file below the test's folder, whole or not at all."""
    def put(name, text, mode=0o644):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = tmp_path / "draft"
        draft.write_bytes(text if isinstance(text, bytes) else text.encode())
        draft.chmod(mode)
        return draft.rename(path)
    return put


@pytest.fixture
def mount(tmp_path):
    points = []

    def mount_at(name, *options, **settings):
        (tmp_path / name).mkdir(exist_ok=True)
        subprocess.run(["mount", *options, "none", tmp_path / name], check=True, **settings)
        points.append(tmp_path / name)
        return tmp_path / name

    yield mount_at
    for point in points:
        subprocess.run(["umount", "--lazy", point], check=True)


@pytest.fixture
def hung_mount(real_root, mount, monkeypatch):
    """Whatever touches it waits until the block ends, and then fails."""
    # The search for leaks first stops every thread, and would wait for ever on one that hangs.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")

    @contextmanager
    def hang(name):
        with open("/dev/fuse", "r+b", buffering=0) as never_served:
            descriptor = never_served.fileno()
            yield mount(name, "-i", "-t", "fuse", "-o",
                        f"fd={descriptor},rootmode=40000,user_id=0,group_id=0",
                        pass_fds=[descriptor])
    return hang
