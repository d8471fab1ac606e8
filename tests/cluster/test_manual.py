"""The commands of docs/cluster.md, as they stand there."""
import re

from harness.cluster import start_ready
from harness.paths import SOURCE


def test_a_real_cluster_in_five_minutes(network, tmp_path):
    head, node = network.add("head"), network.add("n1")
    blocks = re.findall(r"^```sh\n(.*?)^```", (SOURCE / "docs/cluster.md").read_text(), re.S | re.M)
    printed = ""
    for host, block in zip([head, node, head], blocks, strict=True):
        for line in block.splitlines():
            if line.endswith(" &"):
                start_ready(host, "sh", "-c", f"exec {line[:-2]}", cwd=tmp_path)
            else:
                printed += host.run("sh", "-c", line, cwd=tmp_path).stdout

    assert re.search(r"^n1 +up ", printed, re.M)
    assert sorted(map(int, re.findall(r"^(\d+) ran on (?:head|n1)$", printed, re.M))) == \
        list(range(1, 21))
    assert "Nodes up: 2 of 2" in printed
