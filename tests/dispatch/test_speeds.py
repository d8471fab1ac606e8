"""A node's speed says how it differs from the others, and nothing of the job that measured it."""
import pytest


@pytest.fixture
def speeds(cluster, user):
    cluster.start_dispatcher(metrics=False)
    for name in "abc":
        cluster.start_worker(name)
    return lambda: {node["name"]: node["speed"] for node in user.json("nodes")}


def test_very_short_tasks_leave_speeds_alone(speeds, user):
    stall = "case {} in *00) sleep 0.03; esac"
    user("run", stall, input="".join(f"{number}\n" for number in range(2000)))
    assert speeds() == {"a": 1, "b": 1, "c": 1}


def test_so_does_a_sorted_list(speeds, user):
    user("run", "sleep", ":::", *(f"{0.03 * 1.06 ** step:.3f}" for step in range(45)))
    assert all(0.75 < speed < 1.33 for speed in speeds().values())


def test_a_slow_node_is_found(speeds, user):
    user("run", "[ $VAGUS_NODE = c ] && sleep 0.3; sleep 0.1; : {}", ":::", *range(60))
    found = speeds()
    assert found["c"] < 0.6 and min(found["a"], found["b"]) >= 1
