"""The programs that we are compared with, as scripts/fetch-peers and fetch-engines left them."""
import os
from pathlib import Path

from harness.paths import SOURCE
from harness.processes import Word

PEERS = Path(os.environ.get("VAGUS_PEERS", SOURCE / "build" / "peers"))
ENGINES = Path(os.environ.get("VAGUS_ENGINES", SOURCE / "build" / "engines"))
NEWER_MPIS = Path(os.environ.get("VAGUS_MPIS", SOURCE / "build" / "mpis"))
PYTHON2 = SOURCE / "build" / "python2" / "bin" / "python2.7"


def peer(name: str) -> list[Word]:
    """The words that run the stock program `name`, such as gmond or parallel."""
    found = [path for folder in ("bin", "sbin") if (path := PEERS / "usr" / folder / name).exists()]
    assert found, f"{name} is not in {PEERS}; scripts/fetch-peers puts it there"
    libraries = [PEERS / "usr" / "lib", *PEERS.glob("usr/lib/*-linux-*")]
    return ["env", "LD_LIBRARY_PATH=" + ":".join(map(str, libraries)), found[0]]
