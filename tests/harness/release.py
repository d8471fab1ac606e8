"""The last release, as scripts/build-release built it."""
import os
from pathlib import Path

from harness.paths import SOURCE

FOLDER = Path(os.environ.get("VAGUS_RELEASE", SOURCE / "build" / "release")).resolve()
RELEASE = FOLDER / "build"  # laid out as harness.paths.BUILD is
NOT_BUILT = f"the release is not in {FOLDER}; scripts/build-release needs a clone with its history"


def is_built() -> bool:
    return (FOLDER / "built").exists()
