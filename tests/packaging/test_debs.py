"""What the Debian packages declare. fresh_root.py installs them."""
import re
from email import message_from_string

from harness.mpi import MPIS
from harness.paths import BUILD
from manual import steps


def test_the_packages_stand_in_for_ganglias(local):
    (local.folder / "build").symlink_to(BUILD)
    # Without compression, which would take most of the time.
    local.run("sh", "-ec", steps("Debian packages")[0].strip() + ' "$@"', "sh", "-B", local.folder,
              "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none", timeout=280)
    debs = {path.name.split("_")[0]: path for path in local.folder.glob("*.deb")}
    fields = {name: message_from_string(local.run("dpkg-deb", "--field", path).stdout)
              for name, path in debs.items()}

    for package, stock in ("vagus-node", "ganglia-monitor"), ("vagus-head", "gmetad"):
        for relation in "Provides", "Conflicts", "Replaces":
            assert fields[package][relation].split()[0] == stock
        local.run("dpkg-deb", "--control", debs[package], package)
        local.run("sh", "-ec", 'for script in "$0"/p*; do sh -n "$script"; done', package)
    assert "libevent" in fields["vagus-node"]["Depends"]
    assert not re.search("librrd|mpi|microhttpd", fields["vagus-node"]["Depends"])
    assert "librrd" in fields["vagus-head"]["Depends"]
    for mpi in MPIS:
        assert f"lib{mpi}" in fields[f"vagus-{mpi}"]["Depends"]
    for package, file in [
            ("node", "/libvagus.so.0 ->"), ("node", "/vagus-mpi-seat"), ("dev", "/libvagus.so ->"),
            ("dev", "./usr/include/vagus/plugin.h"), ("dev", "/pkgconfig/vagus.pc"),
            ("mpich", "/pkgconfig/vagus-mpich.pc"), ("head", "./lib/systemd/system/gmetad")]:
        assert file in local.run("dpkg-deb", "--contents", debs[f"vagus-{package}"]).stdout
