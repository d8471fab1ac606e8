"""The manual's examples run, and it leaves nothing out."""
import re

import pytest

from harness.gmond import Gmond
from harness.paths import SOURCE
from harness.peers import PEERS

PAGE = (SOURCE / "docs/gmond.md").read_text()


def blocks(language, page=PAGE):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", page, re.M | re.S)


def man_page(name):
    return (SOURCE / "docs/man" / name).read_text().replace("\\-", "-")


def without_devices(check):
    """Machines differ in those."""
    line = re.search(r"Of those, (\d+) .*\n", check)
    return re.sub(r"(?<=Collects )\d+", lambda all: str(int(all[0]) - int(line[1])),
                  check.replace(line[0], "")) if line else check


def test_the_commands(network):
    machine = network.add("node1")
    first, second = blocks("sh")
    shown = machine.run("sh", "-ec", first).stdout
    assert without_devices(re.sub(r"/\S*/lib/", "/usr/lib/", shown)) == \
        without_devices(blocks("text")[0])

    gmond = Gmond(machine, (machine.folder / "gmond.conf").read_text()
                  + "globals { setuid = no }", bare=True)
    gmond.wait_for("cpu_num", host="node1")
    assert re.search(r"^node1 +\d+ \(", machine.run("sh", "-ec", second).stdout, re.M)
    gmond.wait_for("queue_length", "17", host="node1")
    gmond.wait_for("ports_up", "46", host="switch1")


def test_the_check_before_a_move(local):
    command = blocks("sh", (SOURCE / "docs/moving-from-ganglia.md").read_text())[0]
    assert "Sends by multicast" in \
        local.run("sh", "-ec", command.replace("/etc/", f"{PEERS}/etc/")).stdout


def test_the_configurations(local):
    node, collector, groups, counts = blocks("conf")
    head = Gmond(local, collector)
    for text, name in (node, "load_one"), (groups, "cpu_sintr"), (counts, "gmond_hosts"):
        sender = Gmond(local, text, port=None)
        head.wait_for(name)
        assert sender.daemon.log == ""
    assert head.metrics()["cpu_sintr"]["TITLE"] == ["CPU in sintr"]


def test_every_metric_is_listed_and_marked_as_default_or_not(local, write):
    default = local.run("gmond", "-t").stdout
    names = re.findall(r"^(\w+).*(?<!_devices\))(?<!multicpu_module\))$",
                       local.run("gmond", "-m", "-c", write("g", default)).stdout, re.M)
    assert len(names) > 60 and set(names) <= set(re.findall(r"\w+", PAGE))
    assert set(re.findall(r"\*(\w+)\*[, ]", PAGE)) - {"italics"} == \
        {name for name in names if f'"{name}"' not in default and not name.startswith("gmond_")}


def test_every_setting_is_in_the_man_page():
    schema = (SOURCE / "gmond/config/schema.c").read_text()
    keys = set(re.findall(r'\b[A-Z]+\("(\w+)"', schema))
    assert len(keys) > 70
    assert keys <= set(re.findall(r"\w+", man_page("gmond.conf.5")))


@pytest.mark.parametrize("program", ["gmond", "gmetric", "gstat"])
def test_the_man_page_has_the_options_of_the_help(local, program):
    def options(text):
        return set(re.findall(r"--[a-z][\w-]*", text))

    assert options(local.run(program, "--help").stdout) == options(man_page(f"{program}.1"))
