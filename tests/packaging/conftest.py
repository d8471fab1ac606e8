"""An installation in an awkward prefix, and a host that sees neither checkout nor build."""
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.paths import BUILD, SOURCE
from manual import steps


@pytest.fixture(scope="module")
def prefix():
    with tempfile.TemporaryDirectory(prefix="vagus-") as folder:
        os.chmod(folder, 0o755)  # for the user ganglia, if this machine has one
        home = Path(folder, "my home")
        Path(folder, "build").symlink_to(BUILD)
        subprocess.run(["sh", "-ec", steps("Any prefix")[0]], cwd=folder, check=True,
                       env={**os.environ, "HOME": str(home)}, stdout=subprocess.DEVNULL)
        yield home / "vagus"


@pytest.fixture
def host(network, prefix):
    host = network.add("elsewhere")
    for folder in sorted({BUILD, SOURCE}, reverse=True):
        host.run("mount", "-t", "tmpfs", "tmpfs", folder)
    host.entrance += ["env", f"HOME={prefix.parent}", f"PATH={prefix}/bin:{os.environ['PATH']}",
                      f"VAGUS_DIR={host.folder}/state"]
    return host
