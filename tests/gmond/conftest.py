from contextlib import closing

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
