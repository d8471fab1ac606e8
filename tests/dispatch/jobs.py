"""Questions about jobs that several of these tests ask."""
import uuid

from harness.waiting import wait_for


def attempts(user, job):
    """By start."""
    return user.json("jobs", "--tasks", job)["attempts"]


def history(user, job):
    return [(each["node"], each["state"], each["outcome"]) for each in attempts(user, job)]


def wait_for_job(user, job, what, seconds=30, **expected):
    def reached():
        result = user.cluster.vagus("jobs", "--json", job, check=False)
        return result.returncode == 0 and expected.items() <= user.json("jobs", job).items()

    wait_for(reached, f"job {job} {what}", seconds)


def wait_for_the_history(user):
    """Returns once a job that ends now is in history.db, and so are those that ended before."""
    name = uuid.uuid4().hex
    user("cancel", user.submit("--name", name, "--require", "absent>0", "true"))
    wait_for(lambda: any(name.encode() in path.read_bytes()
                         for path in user.cluster.folder.glob("history.db*")),
             "a job in history.db", 10)


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


def compact_the_journal(cluster, user):
    user("run", ": #", input=("x" * 50_000 + "\n") * 200)
    wait_for(lambda: sum(path.stat().st_size for path in (cluster.folder / "jobs").iterdir())
             < 1_000_000, "the journal to shrink")
