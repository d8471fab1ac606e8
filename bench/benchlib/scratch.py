"""Hosts for one measurement. Their daemons' logs stay out of the table, unless it fails."""
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Callable, Iterator, Optional, TypeVar

from harness.hosts import Host, Network

Place = TypeVar("Place", Host, Network)


@contextmanager
def scratch(kind: Callable[[Path], Place], parent: Optional[Path] = None) -> Iterator[Place]:
    with tempfile.TemporaryDirectory(prefix="vagus-bench-", dir=parent) as folder:
        Path(folder).chmod(0o755)  # for daemons that drop root
        place = kind(Path(folder))
        shown = True
        try:
            yield place
            shown = False
        finally:
            with redirect_stdout(sys.stderr if shown else StringIO()):
                place.close()
