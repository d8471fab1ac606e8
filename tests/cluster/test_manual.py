"""The commands of docs/cluster.md and docs/scheduling.md, as they stand there."""
import re
import shlex

import pytest

from harness.cluster import Cluster, start_ready
from harness.paths import SOURCE
from work import shares


def blocks_of(page):
    return re.findall(r"^```sh\n(.*?)^```", (SOURCE / "docs" / page).read_text(), re.S | re.M)


def spans_of(page, heading, start):
    """The words of each piece of code in a section's text that has that start."""
    section = (SOURCE / "docs" / page).read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    spans = [shlex.split(span) for span in re.findall(r"`([^`]+)`", section)
             if span.startswith(start)]
    assert spans
    return spans


def test_a_real_cluster_in_five_minutes(network, tmp_path):
    head, node = network.add("head"), network.add("n1")
    printed = ""
    for host, block in zip([head, head, node, head], blocks_of("cluster.md"), strict=True):
        for line in block.splitlines():
            if line.endswith(" &"):
                start_ready(host, "sh", "-c", f"exec {line[:-2]}", cwd=tmp_path)
            else:
                printed += host.run("sh", "-c", line, cwd=tmp_path).stdout

    assert re.search(r"^n1 +up ", printed, re.M)
    assert sorted(map(int, re.findall(r"^(\d+) ran on (?:head|n1)$", printed, re.M))) == \
        list(range(1, 21))
    assert "Nodes up: 2 of 2" in printed


def test_the_kinds_of_node(local):
    def spans(start):
        return spans_of("cluster.md", "Kinds of node", start)

    cluster = Cluster(local).up("--nodes", 0, *spans("up --submit-host")[0][1:])
    for name, words in zip(["desk", "gpus", "NAME"], spans("join --"), strict=True):
        cluster.join(name, None, *words[1:])
    assert [cluster.nodes()[name]["slots"] for name in ("desk", "NAME")] == [2, 0]
    assert cluster.vagus("run", "--nodes", "desk", "nice; :", ":::", "x").stdout == "19\n"
    assert shares(cluster, 3, *spans("run --")[0][1:]) == {"gpus": 3}
    assert local.run("vagus", "run", "--dir", cluster.node_folder("NAME"), "echo", ":::",
                     "sent").stdout == "sent\n"

    for words, state in zip(spans("vagus "), ["drained", "up"], strict=True):
        cluster.vagus(*words[1:])
        assert cluster.nodes()["NAME"]["state"] == state


def test_fixed_shares_and_their_reason(local):
    cluster = Cluster(local)
    cluster.start_dispatcher(metrics=False)
    for name in "n1", "n2", "n3":
        cluster.start_worker(name)
    printed = local.run("sh", "-ec", blocks_of("scheduling.md")[0], env=cluster.environment).stdout
    assert printed.split()[:6] == ["30", "n1", "20", "n2", "10", "n3"]
    assert "fixed share" in printed


def test_every_policy_and_need_at_once(local):
    cluster = Cluster(local).up("--slots", 2, "--resource", "gpu=2")
    examples = {"N": "2", "SIZE": "256M"}
    needs = [examples.get(word, word)
             for start in ("--cpus", "--mem", "--use", "--require")
             for word in spans_of("scheduling.md", "What a task needs", start)[0]]
    local.run("gmetric", "-c", cluster.folder / "nodes/n/gmond.conf", "-n", "cpu_temp",
              "-t", "float", "-v", 60)
    page = (SOURCE / "docs/scheduling.md").read_text()
    policies = re.findall(r"^\| `([a-z]+)`", page.split("## Weights")[0], re.M)
    assert len(policies) == 4
    for policy in policies:
        assert shares(cluster, 2, "--policy", policy, "--net", "--speculate", *needs) == {"n": 2}


def test_an_unknown_benchmark_is_refused(local):
    for words, message in (["nothing"], "dispatch"), (["dispatch", "nothing"], "throughput"):
        result = local.run(SOURCE / "bench/run", *words, check=False)
        assert result.returncode != 0 and message in result.stderr and not result.stdout


@pytest.mark.slow
def test_the_simulated_grid(local):
    printed = local.run("sh", "-ec", blocks_of("scheduling.md")[1], cwd=SOURCE, timeout=1800).stdout
    assert re.search(r"^\| Simulated.*\d\.\d+ of `pull`", printed, re.M)
