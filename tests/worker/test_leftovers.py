"""What a task leaves running is ended with it."""
from pathlib import Path

import pytest

from harness.user import held, is_alive

LINGER = "sh -c 'echo $$ > {name}; exec sleep 600' > /dev/null 2>&1"
ESCAPES = {
    "session": f"setsid {LINGER} &",
    "double_fork": f"( (setsid {LINGER} &) &);",
    "no_environment": f"(env -i setsid {LINGER} &);",
    "group": f"bash -mc '\"$@\" &' - {LINGER};",
    "deaf": f"trap '' TERM HUP; setsid {LINGER} &",
}


def leaving(*escapes, suffix=""):
    """Shell code that ends once it has left those processes, each with its id in a file."""
    return " ".join(f"{ESCAPES[name].format(name=name + suffix)} "
                    f"until [ -s {name}{suffix} ]; do sleep 0.01; done;" for name in escapes)


def survivors(user, *names):
    return [name for name in names if is_alive(user.read_line(name))]


def test_leftovers_are_gone_when_the_result_comes(cluster, user):
    cluster.start_worker("a")
    for name in ESCAPES:
        user("run", "-N0", leaving(name), ":::", 1)
        assert not survivors(user, name)


def test_a_cgroup_holds_even_what_has_shed_its_mark(cgroup, cluster, user):
    cluster.start_worker("a", cgroup=cgroup())
    assert cluster.nodes()["a"]["memory_enforced"]
    user("run", "--mem", "64M", "-N0", f"prlimit --pid $$ --locks=9; {leaving(*ESCAPES)}", ":::", 1)
    assert not survivors(user, *ESCAPES)


def test_those_of_an_exec_and_of_a_running_task_are_spared(cluster, user):
    cluster.start_worker("a", slots=2)
    user("exec", leaving("session", suffix="-exec"))
    other = user.submit(leaving("double_fork", suffix="-other") + held())
    user.read_line("double_fork-other")
    user("run", "-N0", leaving("session"), ":::", 1)
    names = "session", "session-exec", "double_fork-other"
    assert survivors(user, *names) == ["session-exec", "double_fork-other"]
    user.open()
    user("wait", other)
    assert survivors(user, *names) == ["session-exec"]


@pytest.mark.parametrize("options", [(), ("--mem", "64M")])
def test_a_task_that_leaves_nothing_costs_no_search_of_proc(cgroup, cluster, user, options):
    def reads():
        return int(Path(f"/proc/{worker.pid}/io").read_text().split("syscr:")[1].split()[0])

    worker = cluster.start_worker("a", cgroup=cgroup())
    user("exec", "for i in $(seq 200); do setsid sleep 600 > /dev/null 2>&1 & done")
    user("run", "/bin/true", ":::", 1)
    before = reads()
    user("run", *options, "/bin/true", ":::", *range(50))
    assert (reads() - before) / 50 < 100
