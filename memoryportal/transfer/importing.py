"""An import from start to end: check every file whole, then store it a batch at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from hashlib import file_digest
from itertools import count
from pathlib import Path
from typing import NamedTuple

from django.db import transaction

from memoryportal.accounts.consent import require_storage
from memoryportal.accounts.models import Organisation
from memoryportal.conversations.models import Turn
from memoryportal.core.errors import Invalid
from memoryportal.core.limits import Label, checked
from memoryportal.memories.models import Version
from memoryportal.signing.fingerprints import fingerprint
from memoryportal.transfer.documents import Opener, documents_in, open_plainly
from memoryportal.transfer.lines import ConversationLine, Line, MemoryLine, Note, PersonLine, Place
from memoryportal.transfer.memory_rows import Histories
from memoryportal.transfer.models import UnfinishedImport
from memoryportal.transfer.recognition import OURS, Source, recognise
from memoryportal.transfer.report import Report
from memoryportal.transfer.row_marks import was_imported
from memoryportal.transfer.storing import Importer

LINES_A_BATCH = 2_000  # Each turn, and each 2,000 characters, counts as a line, so that memory stays bounded.
UNNAMED = "\N{OBJECT REPLACEMENT CHARACTER}"  # Stands for the person on a line that names none.


class BadRows(Invalid):
    def __init__(self, report: Report, *, may_skip: bool) -> None:
        first, cure = report.errors[0], "; mend them, or add --skip-invalid" if may_skip else ""
        super().__init__(
            f"Nothing was stored, because {report.skipped:,} of the rows cannot be used{cure}. "
            f"The first is line {first.line} of {first.file}: {first.message}",
            code="bad_rows",
        )
        self.report = report


@dataclass(frozen=True)
class Files:
    paths: Sequence[Path]
    owner: str | None = None  # Whose the rows are, whomever they name.
    format: str | None = None
    opener: Opener = open_plainly

    def fingerprint(self) -> bytes:
        digests = []
        for path in self.paths:
            with path.open("rb") as file:
                digests.append(file_digest(file, "sha256").hexdigest())
        return fingerprint("files", self.owner, *sorted(digests))


class Numbered(NamedTuple):
    number: int | None  # Its place among the conversations and memories that `check` gives.
    place: Place
    line: Line


class Reading:
    """The files are read first by `check`, which stores nothing, and then by `usable` or `numbered`."""

    def __init__(self, organisation: Organisation, files: Files, report: Report) -> None:
        self._organisation, self._owner, self._report = organisation, files.owner, report
        self._source: Source = recognise(documents_in(files.paths, files.opener), files.format)
        self._dangling: set[Place] = set()  # Lines that are well formed, but supersede nothing.
        self._cited_ahead: set[int] = set()  # Conversations that have a line below a memory that cites them.
        self.has_content = False
        self.people: set[str] = set()
        self.histories: Histories = defaultdict(list)
        self.format = report.format = self._source.format

    def check(self) -> Iterator[ConversationLine | MemoryLine]:
        """Gives each usable conversation and current memory, and reports the rest."""
        ids: set[int] = set()  # Hashed, because a million ids would not fit in memory as text.
        records: set[int] = set()
        cited: set[int] = set()
        for place, line in self._lines():
            if isinstance(line, Note):
                self._report.note(place, line)
            elif isinstance(line, Invalid):
                if line.code == "no_person" and self._source.format != OURS:
                    raise Invalid(f"{place.file} does not say whose it is; name its owner with --person.")
                self._report.skip(place, line)
            else:
                self.people |= {line.person} - {UNNAMED}
                if isinstance(line, MemoryLine):
                    cited.update(self._hash_of(line, name) for name in line.cited_conversations)
                elif isinstance(line, ConversationLine):
                    self._cited_ahead |= cited & {self._hash_of(line, line.id)}
                if isinstance(line, ConversationLine) or (
                    isinstance(line, MemoryLine) and self._admit(place, line, ids, records)
                ):
                    self.has_content = True
                    yield line
        for record in [record for record in self.histories if hash(record) not in records]:
            for place, _ in self.histories.pop(record):
                self._report.skip(
                    place, Invalid("This is an earlier version of a memory that is not in the file.", code="no_current")
                )
        if not (self.has_content or self._report.errors):
            raise nothing_to_import()

    def usable(self) -> Iterator[tuple[Place, Line]]:
        return ((place, line) for _, place, line in self.numbered())

    def numbered(self) -> Iterator[Numbered]:
        """A conversation comes before the memories that cite it, since they cannot if it is here with other text."""
        for is_first_pass in (True, False) if self._cited_ahead else (False,):
            numbers = count()
            for place, line in self._lines():
                if isinstance(line, Line) and place not in self._dangling and getattr(line, "is_current", True):
                    number = None if isinstance(line, PersonLine) else next(numbers)
                    is_ahead = isinstance(line, ConversationLine) and self._hash_of(line, line.id) in self._cited_ahead
                    if is_ahead == is_first_pass:
                        yield Numbered(number, place, line)

    def _hash_of(self, line: Line, name: str) -> int:
        return hash((self._owner or line.person, name))

    def _lines(self) -> Iterator[tuple[Place, Line | Invalid | Note]]:
        return self._source.lines(default_person=UNNAMED if self._owner else None)

    def _admit(self, place: Place, line: MemoryLine, ids: set[int], records: set[int]) -> bool:
        subject = self._owner or line.person
        if not line.is_current:
            self.histories[subject, line.record_id or ""].append((place, line))
            return False
        if line.supersedes and not line.record_id:
            named = self._hash_of(line, line.supersedes)
            if not (named in ids or named in records or was_imported(self._organisation, subject, line.supersedes)):
                detail = "supersedes: names no id of this person's on an earlier line; move or mend it."
                self._report.skip(place, Invalid(detail))
                self._dangling.add(place)
                return False
        if line.label:
            (records if line.record_id else ids).add(self._hash_of(line, line.label))
        return True


def import_files(
    organisation: Organisation, files: Files, *, dry_run: bool = False, skip_invalid: bool = False
) -> Report:
    require_storage(organisation)
    checked(Label | None, files.owner, name="person")
    report = Report()
    reading = Reading(organisation, files, report)
    for _ in reading.check():
        pass
    if files.owner and len(reading.people) > 1:
        raise Invalid("The file names several people, so --person cannot own it all; leave --person out.")
    if report.errors and not (reading.has_content and (skip_invalid or report.format != OURS)):
        raise BadRows(report, may_skip=reading.has_content)
    # A dry run is the real thing rolled back, so that its counts are the real ones.
    with transaction.atomic() if dry_run else nullcontext():
        with _as_one_import(organisation, files, report):
            store_all(Importer(organisation, report, reading.histories), reading.usable(), owner=files.owner)
        if dry_run:
            transaction.set_rollback(True)
    return report


@contextmanager
def _as_one_import(organisation: Organisation, files: Files, report: Report) -> Iterator[None]:
    """A run that finishes an interrupted one takes its id, so that undoing it takes the rows of both."""
    unfinished, is_new = UnfinishedImport.objects.get_or_create(
        organisation=organisation, files=files.fingerprint(), defaults={"import_id": report.import_id}
    )
    report.import_id, report.resumed = unfinished.import_id, not is_new
    records, conversations = _held_from(organisation, report.import_id) if report.resumed else (0, 0)
    yield
    report.imported, report.conversations = report.imported - records, report.conversations - conversations
    unfinished.delete()


def nothing_to_import() -> Invalid:
    return Invalid(
        "There is no memory and no conversation to import; check that this is the right file.", code="nothing_to_import"
    )


def store_all(importer: Importer, lines: Iterable[tuple[Place, Line]], *, owner: str | None) -> None:
    batch: dict[str, list[tuple[Place, Line]]] = defaultdict(list)
    weight = 0
    for place, line in lines:
        batch[owner or line.person].append((place, line))
        weight += _weight_of(line)
        if weight >= LINES_A_BATCH:
            importer.store(batch)
            batch, weight = defaultdict(list), 0
    importer.store(batch)
    # Read back, so that an import cannot report what the database does not hold.
    report = importer.report
    report.people = importer.organisation.person_set.filter(pk__any=importer.people).count()
    report.imported, report.conversations = _held_from(importer.organisation, report.import_id, importer.people)


def _held_from(organisation: Organisation, import_id: str, people: Collection[int] | None = None) -> tuple[int, int]:
    """How many records and conversations. Naming the people spares a search of everyone's turns."""
    versions = Version.objects.within(organisation).filter(import_id=import_id)
    turns = Turn.objects.within(organisation).filter(import_id=import_id)
    if people is not None:
        turns = turns.filter(conversation__person__any=people)
    return versions.values("record").distinct().count(), turns.values("conversation").distinct().count()


def _weight_of(line: Line) -> int:
    if isinstance(line, PersonLine):
        return 1
    texts = [line.text] if isinstance(line, MemoryLine) else [turn.text for turn in line.turns]
    return max(len(texts), 1) + sum(map(len, texts)) // 2_000
