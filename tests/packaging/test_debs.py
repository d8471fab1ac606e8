"""What the Debian packages declare. fresh_root.py installs them."""
import re
from email import message_from_string

from harness.paths import BUILD


def test_the_packages_stand_in_for_ganglias(local):
    # Without compression, which would take most of the time.
    local.run("cpack", "-G", "DEB", "-B", local.folder, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none",
              cwd=BUILD, timeout=280)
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
    assert "./usr/include/vagus/plugin.h" in local.run("dpkg-deb", "-c", debs["vagus-dev"]).stdout
