"""Runs a scan: shares the parts out to workers, shows progress, and keeps a checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalvet.arguments import FilePath
from evalvet.checks.leaks.checkpoint import Checkpoint, key_of
from evalvet.checks.leaks.corpus import CorpusFile, stamp_of
from evalvet.checks.leaks.scan import Damage, Scanned, Search, scan_part
from evalvet.errors import InputError
from evalvet.files.corpus import Part
from evalvet.files.streams import fingerprint
from evalvet.progress import progress_bar
from evalvet.workers import run_jobs, worker_count

_CHANGED = Damage("the file changed during the scan", "Run again when it is complete.")


@dataclass(frozen=True)
class _Job:
    """Scan a part of a file or, with no part, take the file's digest."""

    path: str
    part: Part | None = None
    class_names: Sequence[str] = ()


def _work(search: Search, job: _Job) -> Scanned | str | Damage:
    if job.part is not None:
        return scan_part(search, job.part, job.class_names)
    try:
        return fingerprint(job.path).sha256
    except InputError as error:
        return Damage.of(error, job.path)


def scan_files(
    files: list[CorpusFile],
    search: Search,
    workers: int | None,
    scheduler: str | None,
    folder: FilePath | None,
) -> None:
    """Fill in each file's digest and the results of its parts."""
    checkpoint = Checkpoint(folder)
    by_path = {file.path: file for file in files if file.parts}
    total = sum(part.weight for file in files for part in file.parts if part)
    fields = [search.text_field, search.against_field, search.group_field, sorted(search.other_fields)]
    search_key = key_of(list(search.index.texts), list(search.groups), fields) if folder else ""

    def key(file: CorpusFile, part: Part | None) -> str:
        if part is None:
            return key_of(file.path, file.stamp)
        return key_of(search_key, file.sha256, part.container, part.start, part.end, file.class_names)

    def record(job: _Job, result: Scanned | str | Damage) -> None:
        file = by_path[job.path]
        if isinstance(result, Damage):
            file.damage.append(result)
            return
        if isinstance(result, str):
            file.sha256 = result
        else:
            file.parts[job.part] = result
        sound = isinstance(result, str) or not result.damage
        if sound and file.sha256 is not None and stamp_of(file.path) == file.stamp:
            checkpoint.save(key(file, job.part), result)

    def run(label: str, jobs: list[_Job], weights: dict[_Job, int]) -> None:
        if not jobs:
            return
        left = sum(weights.values())
        with progress_bar(label, total, total - left) as advance:

            def finished(job: _Job, result: Scanned | str | Damage) -> None:
                record(job, result)
                advance(weights.get(job, 0))

            count = worker_count(workers, left)
            run_jobs(_work, search, jobs, workers=count, scheduler=scheduler, on_result=finished)

    for file in by_path.values():
        file.sha256 = checkpoint.load(key(file, None), str)
    digests = [_Job(path) for path, file in by_path.items() if file.sha256 is None]
    if folder is not None:
        # Parts are kept under their file's digest, so that has to be known first.
        sizes = {job: sum(part.weight for part in by_path[job.path].parts if part) for job in digests}
        run("Hashing", digests, sizes)
        digests = []
    weights = {}
    for file in by_path.values():
        for part in filter(None, list(file.parts)):
            file.parts[part] = checkpoint.load(key(file, part), Scanned)
            if file.parts[part] is None:
                weights[_Job(file.path, part, tuple(file.class_names))] = part.weight
    run("Searching", [*digests, *weights], weights)
    for file in by_path.values():
        if stamp_of(file.path) != file.stamp:
            file.damage.append(_CHANGED)
