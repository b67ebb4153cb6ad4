"""An import from start to end: check every file whole, then store it a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from django.db import transaction

from memoryportal.accounts.consent import require_storage
from memoryportal.accounts.models import Organisation
from memoryportal.conversations.models import Turn
from memoryportal.errors import Invalid, TooLarge
from memoryportal.limits import Label, checked
from memoryportal.memories.models import Version
from memoryportal.transfer.data_file import read_rows
from memoryportal.transfer.lines import Line, MemoryLine, Note, PersonLine, Place, Problem, parse_line
from memoryportal.transfer.report import Report
from memoryportal.transfer.storing import Importer, was_imported

LARGEST_FILE = 4 * 1024**3
LINES_A_BATCH = 2_000  # Each turn counts as a line, so that memory stays bounded.
_UNNAMED = "\N{OBJECT REPLACEMENT CHARACTER}"  # Stands for the person on a line that names none.

# Opens a file for one pass over it, which it is told the name of. The command line's opener shows a progress bar.
Opener = Callable[[Path, str], AbstractContextManager[IO[bytes]]]


class BadRows(Invalid):
    def __init__(self, report: Report) -> None:
        first = report.errors[0]
        super().__init__(
            f"Nothing was stored, because {report.skipped:,} of the rows cannot be read; mend them, or add "
            f"--skip-invalid. The first is line {first.line} of {first.file}: {first.message}"
        )
        self.report = report


@dataclass(frozen=True)
class Files:
    paths: Sequence[Path]
    owner: str | None = None  # Whose the rows are, whomever they name.
    opener: Opener = lambda path, _: path.open("rb")

    def lines(self, purpose: str) -> Iterator[tuple[Place, Line | Invalid | Note]]:
        for path in self.paths:
            try:
                with self.opener(path, purpose) as file:
                    for number, row in read_rows(file):
                        yield Place(path.name, number), row if isinstance(row, Invalid | Note) else self._parsed(row)
            except Invalid as problem:
                raise Invalid(f"{path.name} cannot be read: {problem.detail}") from None

    def _parsed(self, row: object) -> Line | Invalid:
        try:
            return parse_line(row, default_person=_UNNAMED if self.owner else None)
        except Invalid as problem:
            return problem


def import_files(
    organisation: Organisation, files: Files, *, dry_run: bool = False, skip_invalid: bool = False
) -> Report:
    require_storage(organisation)
    checked(Label | None, files.owner, name="person")
    for path in files.paths:
        if not path.is_file():
            raise Invalid(f"{path} is not a file; an import reads it twice, so it cannot be a folder or a pipe.")
        if path.stat().st_size > LARGEST_FILE:
            raise TooLarge(f"{path.name} is larger than 4 GB; split it into several files.")
    report = Report()
    unusable = _check(organisation, files, report, skip_invalid=skip_invalid)
    # A dry run is the real thing rolled back, so that its counts are the real ones.
    with transaction.atomic() if dry_run else nullcontext():
        _store(organisation, files, report, unusable)
        if dry_run:
            transaction.set_rollback(True)
    return report


def _check(organisation: Organisation, files: Files, report: Report, *, skip_invalid: bool) -> set[Place]:
    """Returns the places of lines that are well formed but supersede nothing."""
    people: set[str] = set()
    ids: set[int] = set()  # Hashed, because a million ids would not fit in memory as text.
    dangling = set()
    has_content = False
    for place, line in files.lines("Checking"):
        if isinstance(line, Note):
            report.notes.append(Problem.at(place, line.message))
            continue
        if isinstance(line, Invalid):
            report.skip(place, line.detail)
            continue
        people.add(line.person)
        subject = files.owner or line.person
        if isinstance(line, MemoryLine):
            known = line.supersedes is None or hash((subject, line.supersedes)) in ids
            if not known and not was_imported(organisation, subject, line.supersedes or ""):
                report.skip(place, "supersedes: names no id of this person's on an earlier line; move or mend it.")
                dangling.add(place)
                continue
            if line.id or line.external_id:
                ids.add(hash((subject, line.id or line.external_id)))
        has_content |= not isinstance(line, PersonLine)
    if files.owner and len(people - {_UNNAMED}) > 1:
        raise Invalid("The file names several people, so --person cannot own it all; leave --person out.")
    if report.errors and not (skip_invalid and has_content):
        raise BadRows(report)
    if not has_content:
        raise Invalid("There is no memory and no conversation to import; check that this is the right file.")
    return dangling


def _store(organisation: Organisation, files: Files, report: Report, unusable: set[Place]) -> None:
    importer = Importer(organisation, report)
    good = ((place, line) for place, line in files.lines("Storing") if isinstance(line, Line) and place not in unusable)
    batch: dict[str, list[tuple[Place, Line]]] = defaultdict(list)
    weight = 0
    for place, line in good:
        batch[files.owner or line.person].append((place, line))
        weight += 1 + len(getattr(line, "turns", ()))
        if weight >= LINES_A_BATCH:
            importer.store(batch)
            batch, weight = defaultdict(list), 0
    importer.store(batch)

    # Read back, so that an import cannot report what the database does not hold.
    people = organisation.person_set.filter(pk__any=importer.people)
    report.people = people.count()
    report.imported = Version.unscoped.filter(import_id=report.import_id).values("record").distinct().count()
    turns = Turn.unscoped.filter(conversation__person__any=importer.people, import_id=report.import_id)
    report.conversations = turns.values("conversation").distinct().count()
