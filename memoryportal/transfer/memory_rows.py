"""Puts an import's memory lines to the write rules. The import saves what comes of it; its preview does not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.core.asking import Asked, scope_in
from memoryportal.core.errors import Refusal
from memoryportal.core.holdings import Holdings
from memoryportal.core.records import HeldRecord
from memoryportal.core.write_rules import Fate, Precedent, settled_by
from memoryportal.deletion.models import DeletedVersion
from memoryportal.memories.loading import holdings_of, load
from memoryportal.memories.models import Version
from memoryportal.signing.fingerprints import fingerprint
from memoryportal.transfer.conversation_rows import Coming, Here, what_comes_in
from memoryportal.transfer.lines import ConversationLine, MemoryLine, Place
from memoryportal.transfer.models import ImportedRow
from memoryportal.transfer.recognition import OURS
from memoryportal.transfer.report import Report
from memoryportal.transfer.row_marks import label_of, row_fingerprint
from memoryportal.transfer.versions import in_order, link_history, version_of

Histories = dict[tuple[str, str], list[tuple[Place, MemoryLine]]]  # Earlier versions, by subject and `record_id`.


class Result(Enum):
    NEW = auto()
    DUPLICATE = auto()
    SUPPRESSED = auto()


_RESULTS = {Fate.HELD: Result.DUPLICATE, Fate.DELETED: Result.SUPPRESSED}


class Counters(NamedTuple):
    """They belong to the record, and a file may give them on any of its versions."""

    record: HeldRecord
    given: HeldRecord


@dataclass
class Unsaved:
    """What some lines have come to for one person."""

    person: Person
    holdings: Holdings
    rows: dict[bytes, ImportedRow]
    labelled: dict[bytes, list[str]]  # By a label, the ids of the versions that its rows came to, oldest first.
    counters: list[Counters]

    @classmethod
    def of(cls, person: Person) -> "Unsaved":
        return cls(person, holdings_of(person), {}, defaultdict(list), [])


class MemoryRows:
    def __init__(self, report: Report, histories: Histories) -> None:
        self._report, self._histories, self._started_at = report, histories, timezone.now()
        self._repeats: Counter[bytes] = Counter()
        self._rewritten: dict[int, set[str]] = defaultdict(set)  # By person, conversations that may not be cited.

    def admit(self, person: Person, line: ConversationLine, here: Here) -> Coming:
        """A conversation's line bears on the memories that cite it."""
        coming = what_comes_in(line, here)
        if not coming.is_citable:
            self._rewritten[person.pk].add(line.id)
        return coming

    def write(self, unsaved: Unsaved, lines: Sequence[MemoryLine]) -> list[Result | Refusal]:
        person = unsaved.person
        rows = [self._row(person, line) for line in lines]
        settled = list(map(settled_by, _stored_precedents(person, lines, rows)))
        asks = {number: self._ask(unsaved, line) for number, line in enumerate(lines) if not settled[number]}
        labels = {number: label_of(person, name) for number in asks if (name := _named_by(lines[number]))}
        if unknown := set(labels.values()) - unsaved.labelled.keys():
            stored = ImportedRow.objects.of(person).filter(label__any=unknown).exclude(version_id=None)
            for label, version_id in stored.order_by("pk").values_list("label", "version_id"):
                unsaved.labelled[bytes(label or b"")].append(str(version_id))
        named = [id_ for label in labels.values() for id_ in unsaved.labelled.get(label, ())]
        if asks:
            load(person, unsaved.holdings, list(asks.values()), ids=named)
        return [
            _RESULTS[fate] if fate else self._write(unsaved, line, rows[number], asks[number], labels.get(number))
            for number, (line, fate) in enumerate(zip(lines, settled, strict=True))
        ]

    def _row(self, person: Person, line: MemoryLine) -> ImportedRow:
        line_id, mark = line.label, row_fingerprint(person, line)
        if line.key and not (line_id or line.written_at or line.event_time):
            # A key that goes from A to B and back to A has two equal rows, and both count.
            self._repeats[mark] += 1
            mark = fingerprint("row", mark.hex(), self._repeats[mark])
        return ImportedRow(
            organisation_id=person.organisation_id,
            person_id=person.pk,
            fingerprint=mark,
            import_id=self._report.import_id,
            label=label_of(person, line_id) if line_id else None,
        )

    def _ask(self, unsaved: Unsaved, line: MemoryLine) -> Asked:
        person, marks = unsaved.person, unsaved.holdings.marks
        earlier = [each for _, each in self._histories.get((str(person.subject), line.record_id or ""), [])]
        history = [
            (each, version_of(each, marks, self._report.import_id, never_citing=self._rewritten.get(person.pk, ())))
            for each in (*in_order(earlier, line), line)
        ]
        link_history(history)
        *before, new = (version for _, version in history)
        new.record.counted_since = self._started_at if line.use_count is None else None
        is_exported = self._report.format == OURS and line.record_id is not None
        return Asked(new, None, line.event_time, scope_in(line), before, keeps_twins=is_exported)

    def _write(
        self, unsaved: Unsaved, line: MemoryLine, row: ImportedRow, asked: Asked, label: bytes | None
    ) -> Result | Refusal:
        holdings, given, mark = unsaved.holdings, asked.new.record, bytes(row.fingerprint)
        came_to = unsaved.labelled.get(label or b"", [])
        now = timezone.now()
        named = next(filter(None, (holdings.find(id_, now) for id_ in reversed(came_to))), None)
        # These two depend on the lines before it. A line that `supersedes` a deleted record starts its own.
        record = _fate(is_held=bool(named)) if came_to and line.record_id else None
        if fate := settled_by(Precedent(row=Fate.HELD if mark in unsaved.rows else None, record=record)):
            return _RESULTS[fate]
        if named and line.record_id:
            asked = replace(asked, named=holdings.current_of(named).id, is_another_export=True)
        elif named:
            asked = replace(asked, named=named.id)
        try:
            holder, _ = holdings.write(asked, now)
        except Refusal as refusal:
            if refusal.code == "already_imported":  # It leaves no mark, so undoing the earlier import lets it in.
                return Result.DUPLICATE
            if refusal.code != "suppressed":
                return refusal
            result = Result.SUPPRESSED
        else:
            row.version_id, result = holder.id, Result.NEW if holder is asked.new else Result.DUPLICATE
            if result == Result.NEW and holder.record is not given:
                unsaved.counters.append(Counters(holder.record, given))
        unsaved.rows[mark] = row
        if row.label and row.version_id:
            unsaved.labelled[bytes(row.label)].append(row.version_id)
        return result


def _named_by(line: MemoryLine) -> str | None:
    return line.record_id or line.supersedes


def _fate(*, is_held: bool) -> Fate:
    return Fate.HELD if is_held else Fate.DELETED


def _stored_precedents(person: Person, lines: Sequence[MemoryLine], rows: list[ImportedRow]) -> Iterator[Precedent]:
    met = ImportedRow.objects.of(person).filter(fingerprint__any=[row.fingerprint for row in rows])
    seen = {bytes(mark): version_id for mark, version_id in met.values_list("fingerprint", "version_id")}
    exported = [line.id for line in lines if line.record_id]
    versions = Version.objects.of(person).filter(public_id__any=[*seen.values(), *exported])
    held = set(versions.values_list("public_id", flat=True))
    gone = set(DeletedVersion.objects.of(person).filter(public_id__any=exported).values_list("pk", flat=True))
    for line, row in zip(lines, rows, strict=True):
        mark, own_id = bytes(row.fingerprint), line.id if line.record_id else None
        yield Precedent(
            row=_fate(is_held=seen[mark] in held) if mark in seen else None,
            version=_fate(is_held=own_id not in gone) if own_id in gone or own_id in held else None,
        )
