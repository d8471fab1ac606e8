"""Tasks that submit jobs and wait for them, on nodes that are no submit hosts."""
import json

from harness.user import held
from harness.waiting import wait_for
from lab import run_script, script


def test_a_task_acts_as_its_user_and_as_no_other(first, second):
    theirs = second.submit("--hold", "echo secret")
    lines = run_script(first, f"""
        child=$(vagus submit 'echo from the child')
        vagus wait $child; vagus logs $child
        parked=$(vagus submit --hold true); vagus cancel $parked
        vagus jobs --json $parked >parked; vagus jobs --json {theirs} >theirs
        vagus cancel {theirs} 2>&1 || :
        vagus drain a 2>/dev/null || echo no drain""")
    assert lines[0] == "from the child" and "belongs to second" in lines[1]
    assert lines[2:] == ["no drain"]
    parked = json.loads((first.folder / "parked").read_text())
    assert (parked["user"], parked["state"]) == ("first", "cancelled")
    assert json.loads((first.folder / "theirs").read_text())["command"] is None


def test_a_ticket_is_good_for_its_user_on_its_node_while_its_task_runs(lab, first, second):
    job = first.submit("--nodes", "a", f"echo $VAGUS_TICKET >ticket; {held()}")
    ticket = first.read_line("ticket")

    def submits(user, node):
        folder = lab.cluster.node_folder(node)
        result = user.cluster.at(node).vagus(
            "submit", "--hold", "true", check=False, cwd=user.folder,
            env={"VAGUS_TICKET": ticket, "VAGUS_SOCKET": f"{folder}/control.sock"})
        assert result.returncode == 0 or "is not a submit host" in result.stderr
        return result.returncode == 0

    assert submits(first, "a")
    assert not submits(second, "a") and not submits(first, "b")
    first.open()
    first("wait", job)
    assert not submits(first, "a")


def test_children_of_tasks_that_fill_the_cluster_run_in_their_slots(first):
    name = script(first, """
        touch started.$VAGUS_TASK
        until [ $(ls started.* | wc -l) = 4 ]; do sleep 0.05; done
        vagus run -k 'vagus do echo' ::: 1 2 | xargs
        one=$(vagus submit true)
        vagus submit --wait --after $one true >/dev/null""")
    job = first.submit("--wait", "--array", "1-4", "--exclude", "far", name)
    assert first.lines("logs", job)[-1] == "1 2"
    assert first.json("jobs", job)["succeeded"] == 4


def test_a_child_that_outlives_its_lender_takes_over_the_slot(lab, first):
    parent = first.submit("--nodes", "a", "--cpus", 2, script(first, f"""
        vagus submit --nodes a 'echo >running; {held()}' >child
        vagus wait $(cat child) &
        until [ -e running ]; do sleep 0.05; done"""))
    first("wait", parent)
    assert lab.cluster.nodes()["a"]["used"] == 1
    first.open()
    first("wait", first.read_line("child"))
    assert lab.cluster.nodes()["a"]["used"] == 0


def test_a_child_that_needs_its_parent_s_slot_too_is_refused_and_blocks_nobody(first, second):
    lines = run_script(first, "vagus launch -n 4 true 2>&1 || echo $?", "--exclude", "far")
    assert "it needs room that waiting tasks hold" in lines[-2] and lines[-1] == "2"
    assert second.lines("run", "--cpus", 2, "echo", ":::", "free") == ["free"]


def test_of_two_that_block_each_other_one_goes_on(first):
    job = first.submit("--wait", "--array", "1-2", "--weights", "a=1,b=1", "--policy", "static",
                       script(first, """
        touch started.$VAGUS_TASK
        until [ $(ls started.* | wc -l) = 2 ]; do sleep 0.05; done
        vagus do --cpus 2 --nodes a,b true 2>/dev/null && echo ran || echo refused"""))
    assert sorted(first.lines("logs", job)) == ["ran", "refused"]


def test_a_large_child_waits_for_slots_that_will_come_free(first, second):
    blocker = second.submit("--nodes", "b", held())
    second.running(1, blocker)
    parent = first.submit("--nodes", "a", "vagus do --cpus 2 --nodes b hostname")
    wait_for(lambda: len(first.json("jobs", "--mine")) == 2, "the child")
    first("wait", "--timeout", 2.5, parent, status=124)
    second.open()
    first("wait", parent)
    assert first.lines("logs", parent) == ["b"]


def test_a_task_cannot_wait_for_its_own_end(first):
    lines = run_script(first, """
        vagus wait $VAGUS_JOB 2>&1 || :
        later=$(vagus submit --after $VAGUS_JOB true); vagus wait $later 2>&1 || :
        vagus cancel $later; vagus submit true >/dev/null; vagus wait && echo done""")
    assert all("cannot end before this task has" in line for line in lines[:2])
    assert lines[2:] == ["done"]
