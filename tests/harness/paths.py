"""Where the checkout and the build are."""
import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VAGUS_BUILD", SOURCE / "build")).resolve()
BIN = BUILD / "bin"
SANITIZED = bool(os.environ.get("VAGUS_SANITIZE"))
