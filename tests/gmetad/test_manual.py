"""docs/gmetad.md and the man pages, as they stand."""
import json
import re

from harness.paths import SOURCE
from harness.waiting import wait_for

PAGE = (SOURCE / "docs/gmetad.md").read_text()
MAN_PAGE = (SOURCE / "docs/man/gmetad.conf.5").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)


def test_the_examples_of_gmetad_conf(check):
    for text in *blocks("gmetad.conf"), re.search(r"\.EX\n(.*)\.EE", MAN_PAGE, re.S)[1]:
        result = check(text)
        assert (result.returncode, result.stderr) == (0, "") and "alerts" in result.stdout


def test_the_example_of_the_alerts(check):
    text = re.search(r"```gmetad.conf\n(.*?)```", (SOURCE / "docs/alerts.md").read_text(), re.S)[1]
    result = check(text)
    assert (result.returncode, result.stderr) == (0, "")
    assert 'alerts "gpu-failing" on gpu_failing > 0, drains' in result.stdout


def test_every_directive_is_described():
    table = (SOURCE / "gmetad/config/directives.c").read_text().partition("NO_EXPORT")[0]
    names = re.findall(r'^    \{(?:SETTING\(|")(\w+)', table, re.M)
    assert len(names) > 30
    for name in names:
        assert re.search(rf"`{name}\b", PAGE), name
        assert re.search(rf"^\.B.*\b{name}\b", MAN_PAGE, re.M), name


def test_the_commands(network, tmp_path):
    head, node = network.add("head"), network.add("node03")
    (tmp_path / "gmetad.conf").write_text(
        blocks("gmetad.conf")[0].replace('"lab"', '"lab" 1') + "setuid off\n")
    starting, flushing, asking = blocks("sh")

    def run(block):
        return head.run("sh", "-ec", block, cwd=tmp_path).stdout

    assert 'hears "lab"' in run(starting)
    (tmp_path / "gmond.conf").write_text(node.run("gmond", "-t").stdout)
    node.start("gmond", "-f", "-c", tmp_path / "gmond.conf")
    wait_for(lambda: run("vagus flush --rrd-root rrds")
             or (tmp_path / "rrds/lab/node03/load_one.rrd").exists(), "a sample")
    assert re.search(r"^\d+: [\d.]+$", run(flushing), re.M)

    xml, _, status = run(asking).partition("</GANGLIA_XML>")
    assert re.findall(r'<(?:HOST|METRIC) NAME="(\w+)"', xml) == ["node03", "load_one"]
    for figure in json.loads(status)["figures"]:
        assert f"`{figure}`" in PAGE
