"""The simulated power loss must really lose what was not synced, or tests with it prove nothing."""
import random

from harness.power import Power

SCRIPT = """
echo synced > kept; sync kept
echo never > empty
sync .
echo later >> kept
echo unnamed > lost; sync lost
rm old
"""


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_only_what_was_synced_survives(local, tmp_path):
    folder = tmp_path / "state"
    folder.mkdir()
    (folder / "old").write_text("old\n")
    power = Power(folder)
    local.run(*power.entrance, "sh", "-ec", SCRIPT, cwd=folder)
    power.cut()
    assert contents(folder) == {"kept": "synced\n", "empty": "", "old": "old\n"}


def test_unsynced_pages_survive_by_chance(local, tmp_path):
    power = Power(tmp_path / "state")
    local.run(*power.entrance, "sh", "-ec",
              "yes a | head -c 163840 > file; sync -f .; yes b | head -c 163840 1<> file",
              cwd=power.folder)
    power.cut(random.Random(1))
    assert set((power.folder / "file").read_text()) == {"a", "b", "\n"}
