"""Load for nodes, and counts of who ran what."""
from collections import Counter

# It ends by itself after two minutes.
HOG = ["timeout", "120", "sh", "-c", "while :; do :; done"]


def numbers(count):
    return "".join(f"{number}\n" for number in range(count))


def shares(cluster, tasks, *options):
    """Runs short tasks, and counts them by node."""
    result = cluster.vagus("run", *options, "echo $VAGUS_NODE; : {}", input=numbers(tasks))
    return Counter(result.stdout.split())


def foreign_load(node):
    """The listing has null for a node whose metrics are not fresh."""
    return node["foreign"] or 0


def wait_until_idle(cluster):
    """Start-up counts as foreign load for a moment."""
    cluster.wait_for_metrics()
    for name in cluster.nodes():
        cluster.wait_for_node(name, lambda node: node["foreign"] == 0, "to be idle")
