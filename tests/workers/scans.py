"""A corpus of many files, and jobs that misbehave."""

import os
import signal
import time
from pathlib import Path

import evalvet
from tests.helpers import write_jsonl
from tests.leaks.prose import edited, prose, rows

FILES = 24


def write_corpus(folder):
    """Each file holds one leaked item, so losing any file changes the report. One item is in all of them."""
    write_jsonl(folder / "test.jsonl", rows(*(prose(n) for n in range(FILES + 10))))
    (folder / "train").mkdir()
    filler = [prose(-n, 200) for n in range(1, 300)] * 4
    for number in range(FILES):
        copies = [edited(prose(number), number), prose(FILES)]
        write_jsonl(folder / f"train/{number:02}.jsonl", rows(*filler, *copies))
    return folder


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.002)


def process_id(shared, job):
    return os.getpid()


def die_once(marker, job):
    if job == 3 and not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return job * job


def die(shared, job):
    os.kill(os.getpid(), signal.SIGKILL)


def refuse_later_jobs_first(marker, job):
    if job == 0:
        wait_until(Path(marker).exists, "the later job")
    Path(marker).touch()
    raise evalvet.InputError(f"job {job}")


def announce_and_hang(folder, job):
    Path(folder, str(os.getpid())).touch()
    time.sleep(600)
