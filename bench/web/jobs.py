"""The pages of a job of a million tasks, and of a million jobs."""
import json
import sqlite3
import statistics
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Iterator

from benchlib.report import Row
from harness.backlog import queue_jobs
from harness.dashboard import Monitor, api
from harness.waiting import wait_for
from web.inflate import complete_job, repeat_job

MILLION = 1_000_000
REAL_TASKS = 2000
LOADS = 5
LEAVING_SECONDS = 3  # for a job to leave the journal, once the history has it


def open_page(address: str, *selectors: str) -> list[list[float]]:
    """For each selector, the milliseconds until it matched in each load."""
    printed = subprocess.run(
        ["node", Path(__file__).with_name("open-page.js"), str(LOADS), address, *selectors],
        check=True, stdout=subprocess.PIPE, timeout=600).stdout
    return [list(times) for times in zip(*json.loads(printed))]


def row(measure: str, milliseconds: list[float]) -> Row:
    median = statistics.median(milliseconds)
    worst = f"; worst {max(milliseconds):.0f}" if len(milliseconds) > 1 else ""
    return Row(measure, f"{median:.0f} ms{worst}", "", "under 1 s", median < 1000)


def look_at_large_job(job: int) -> Iterator[Row]:
    figures, whole = open_page(f"?job={job}", ".stat", ".attempt-list")
    yield row("A million tasks, first view from the history: its figures", figures[:1])
    yield row("The same, with timeline, spreads and failures", whole[:1])
    yield row("The same, in later views", whole[1:])
    [ranked] = open_page(f"?job={job}&order=memory&offset=5000&task=500001", ".task")
    yield row("The same, sorted by memory, on page 101, with a task open", ranked)


def is_archived(monitor: Monitor, job: int) -> bool:
    with suppress(sqlite3.OperationalError), closing(
            sqlite3.connect(f"file:{monitor.folder}/history.db?mode=ro", uri=True)) as history:
        return bool(history.execute("SELECT 1 FROM jobs WHERE id = ?", [job]).fetchone())
    return False


@contextmanager
def history_with(monitor: Monitor, job: int) -> Iterator[sqlite3.Connection]:
    """The dispatcher is away meanwhile."""
    wait_for(lambda: is_archived(monitor, job), "the history to have the job", 300)
    time.sleep(LEAVING_SECONDS)
    monitor.dispatcher.stop(seconds=120)
    with closing(sqlite3.connect(monitor.folder / "history.db")) as history, history:
        yield history
    monitor.dispatcher = monitor.start_dispatcher()


def measure_large_job(monitor: Monitor) -> Iterator[Row]:
    monitor.start_with_dispatcher().start_worker("n1", slots=4)
    job = monitor.submit("large", "--array", f"1-{MILLION}", "/usr/bin/test {}")
    wait_for(lambda: int(api("jobs")[0]["succeeded"]) >= REAL_TASKS, "some tasks", 300)
    monitor.vagus("cancel", job)
    with history_with(monitor, job) as history:
        complete_job(history, job, MILLION)
    yield from look_at_large_job(job)


def measure_long_history(monitor: Monitor) -> Iterator[Row]:
    monitor.start_with_dispatcher().start_worker("n1")
    monitor.vagus("wait", monitor.submit("needle", "true"))
    with history_with(monitor, monitor.submit("hay", "true")) as history:
        repeat_job(history, 2, MILLION)
    yield row("A million jobs have ended: the history", *open_page("?page=history", ".job-list"))
    yield row("The same, searched for the oldest",
              *open_page("?page=history&q=needle", ".job-list"))


def measure_long_queue(monitor: Monitor) -> Iterator[Row]:
    monitor.start_with_dispatcher().submit("needle", "true")
    queue_jobs(monitor, MILLION - 1, name="hay")
    yield row("A million jobs wait: the queue", *open_page("?page=jobs", ".job-list"))
    yield row("The same, searched for the oldest", *open_page("?page=jobs&q=needle", ".job-list"))
