"""What the tests of pools look at."""
from harness.waiting import wait_for


def pools(user):
    return {pool["name"]: pool for pool in user.json("pool")}


def wait_for_why(user, job, text):
    try:
        wait_for(lambda: text in user("why", job).stdout, f"{text!r} from `vagus why`")
    finally:
        print(user("why", job).stdout)


def wait_until_all_is_given_back(user, slurm):
    wait_for(lambda: not slurm.jobs(), "the allocations to end")
    wait_for(lambda: not user.json("nodes"), "their nodes to be forgotten")
    assert not list((user.folder / "tmp").iterdir())


def pool_jobs(slurm, states="all"):
    return slurm.ask("squeue", "--noheader", "--format=%A", "--user=first",
                     f"--states={states}").split()
