"""Makes a stopped dispatcher's history large by repeating its real rows, which takes seconds where
running as much work takes many minutes. In Protocol Buffers, a number that is appended to a message
replaces the one that was there."""
import sqlite3
import struct
from typing import Iterator

# Fields of lib/control/vagus.proto.
EVENT_ATTEMPT, EVENT_RECORD, EVENT_JOB_ENDED = 5, 8, 14
RECORD_INDEX, RECORD_START, RECORD_CODE = 1, 2, 5
ENDED_SUCCEEDED, ENDED_FAILED = 1, 2
SUMMARY_ID, SUMMARY_WAITING, SUMMARY_CANCELLED = 1, 17, 30
SUMMARY_SUCCEEDED, SUMMARY_FAILED = 19, 20

Row = tuple[int, int, int, str, float, float, bool, bytes]


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def nested(field: int, content: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(content)) + content


def last_field(event: bytes, field: int) -> tuple[bytes, bytes]:
    """What comes before an event's message, and the content of that."""
    return next((event[:start], event[end:]) for start in range(len(event))
                for end in (start + 2, start + 3) if event[start:] == nested(field, event[end:]))


def repeat_attempts(history: sqlite3.Connection, job: int, count: int) -> Iterator[Row]:
    real = [(node, ended - started, *last_field(event, EVENT_RECORD))
            for node, started, ended, event in history.execute(
                "SELECT node, started, ended, event FROM attempts WHERE job = ? AND NOT notable",
                [job])]
    [(first, last)] = history.execute("SELECT min(started), max(ended) FROM attempts")
    history.execute("DELETE FROM attempts WHERE job = ?", [job])
    for index in range(count):
        node, seconds, envelope, record = real[index % len(real)]
        start, fails = first + (last - first) * index / count, index == count // 2
        record += number(RECORD_INDEX, index) + number(RECORD_CODE, fails) \
            + varint(RECORD_START << 3 | 1) + struct.pack("<d", start)
        yield (job, index, index + 1, node, start, start + seconds, fails,
               envelope + number(EVENT_ATTEMPT, index + 1) + nested(EVENT_RECORD, record))


def complete_job(history: sqlite3.Connection, job: int, tasks: int) -> None:
    """For a job that was cancelled early. All its tasks have then run, and one has failed."""
    history.executemany("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                        list(repeat_attempts(history, job, tasks)))
    [(summary, ending)] = history.execute("SELECT summary, ending FROM jobs WHERE id = ?", [job])
    envelope, counts = last_field(ending, EVENT_JOB_ENDED)
    counts += number(ENDED_SUCCEEDED, tasks - 1) + number(ENDED_FAILED, 1)
    summary += number(SUMMARY_SUCCEEDED, tasks - 1) + number(SUMMARY_FAILED, 1) \
        + number(SUMMARY_WAITING, 0) + number(SUMMARY_CANCELLED, 0)
    history.execute("UPDATE jobs SET summary = ?, ending = ? WHERE id = ?",
                    [summary, envelope + nested(EVENT_JOB_ENDED, counts), job])


def repeat_job(history: sqlite3.Connection, job: int, last: int) -> None:
    """Only as far as listings go."""
    [(*columns, summary, ending)] = history.execute("SELECT * FROM jobs WHERE id = ?", [job])
    history.executemany(f"INSERT INTO jobs VALUES ({', '.join('?' * (len(columns) + 2))})",
                        ((copy, copy, *columns[2:], summary + number(SUMMARY_ID, copy), ending)
                         for copy in range(job + 1, last + 1)))
