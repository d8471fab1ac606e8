"""Jobs whose tasks all start at once, and what may happen while they wait for that."""
import signal

from harness.cluster import start_ready
from harness.paths import BIN
from harness.user import held
from jobs import lines_of, wait_for_job, wait_for_the_history
from queries import answer


def test_a_gang_is_refused_once_too_few_nodes_prove_to_have_its_folder(cluster, user):
    folder = user.folder / "home" / "work"
    folder.mkdir(parents=True)
    dispatcher = cluster.start_dispatcher()
    cluster.start_worker("a")
    start_ready(cluster.host, "unshare", "--mount", "sh", "-ec",
                'mount -t tmpfs tmpfs "$0"; exec "$@"', folder.parent,
                BIN / "vagus-worker", "--dir", cluster.node_folder("b"), "--head", cluster.address,
                "--key", cluster.node_key("b"), "--allow-root", "--slots", 1)

    client = cluster.start_vagus("launch", "-n", 2, "true", cwd=folder)
    assert client.wait() == 2
    assert "b is left out" in client.log and "it needs room for 2 at once" in client.log

    def story():
        return user.lines("why", 1), user("attach", 1, status=2).stderr

    before = story()
    assert all("b is left out" in str(part) for part in before)
    answer(cluster, op="drain", node="a")  # it is answered once all before it is on the disk
    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher()
    assert story() == before
    wait_for_the_history(user)
    assert story() == before


def test_a_rank_that_is_cancelled_while_it_waits_never_runs(cluster, user):
    cluster.start_dispatcher()
    cluster.start_worker("a", slots=2)
    user.submit(held())
    user.running(1)
    client = user.start("launch", "-n", 2, "sh", "-c", "echo $VAGUS_TASK >> ran")
    wait_for_job(user, 2, "to wait", waiting=2)

    user("cancel", "2.1")
    user.open()
    assert client.wait() == 1
    assert lines_of(user.folder / "ran") == ["0"]
