import itertools
import time

import pytest

from harness.gmetad import Gmetad


@pytest.fixture
def start(local, tmp_path):
    """Starts a gmetad with these lines, in a new folder unless it is given one."""
    numbers = itertools.count()

    def started(*lines, folder=None, **options):
        return Gmetad(local, folder or tmp_path / f"gmetad{next(numbers)}", *lines, **options)
    return started


@pytest.fixture
def check(local, tmp_path):
    """Runs `gmetad --check` on a text. With --adopt it does not look at the machine's folders."""
    def checked(text, options=("--adopt",)):
        (tmp_path / "gmetad.conf").write_bytes(text.encode())
        return local.run("gmetad", "--check", *options, "-c", tmp_path / "gmetad.conf",
                         check=False)
    return checked


@pytest.fixture
def past():
    """A round time some minutes ago, from which sources count their own seconds."""
    return int(time.time()) // 60 * 60 - 300
