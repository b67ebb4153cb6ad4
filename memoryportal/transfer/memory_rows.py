"""Puts an import's memory lines to the write rules. The import saves what comes of it; its preview does not."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.core.asking import Asked, scope_in
from memoryportal.core.errors import Refusal
from memoryportal.core.holdings import Holdings
from memoryportal.core.records import HeldRecord, HeldVersion
from memoryportal.core.write_rules import Fate, settled_by
from memoryportal.memories.loading import holdings_of, load
from memoryportal.signing.fingerprints import fingerprint
from memoryportal.transfer.conversation_rows import Coming, Here, what_comes_in
from memoryportal.transfer.lines import ConversationLine, MemoryLine, Place, Unlisted
from memoryportal.transfer.met_rows import MetRows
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
    met: MetRows
    rows: list[ImportedRow]
    counters: list[Counters]
    holders: dict[int, HeldVersion]  # By its place in the last call of `write`, the version that a line came to.

    @classmethod
    def of(cls, person: Person) -> "Unsaved":
        return cls(person, holdings_of(person), MetRows(person), [], [], {})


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
        rows = [self._row(unsaved.person, line) for line in lines]
        now = timezone.now()
        unsaved.met.load(unsaved.holdings, lines, rows)
        # What is settled stays so, and need not be loaded.
        settled = [
            settled_by(unsaved.met.precedent(unsaved.holdings, *each, now)) for each in zip(lines, rows, strict=True)
        ]
        asks = {number: self._ask(unsaved, line) for number, line in enumerate(lines) if not settled[number]}
        if asks:
            load(unsaved.person, unsaved.holdings, list(asks.values()))
        results = [
            _RESULTS[fate] if fate else self._write(unsaved, line, rows[number], asks[number])
            for number, (line, fate) in enumerate(zip(lines, settled, strict=True))
        ]
        versions = unsaved.holdings.versions
        unsaved.holders = {number: versions[row.version_id] for number, row in enumerate(rows) if row.version_id}
        return results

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
        return Asked(
            new,
            claimed_time=line.event_time,
            claimed_scope=scope_in(line),
            earlier=before,
            keeps_twins=is_exported,
            only_repeats=isinstance(line, Unlisted),
            merges_metadata=self._report.format == "mem0",
        )

    def _write(self, unsaved: Unsaved, line: MemoryLine, row: ImportedRow, asked: Asked) -> Result | Refusal:
        holdings, given, now = unsaved.holdings, asked.new.record, timezone.now()
        if fate := settled_by(unsaved.met.precedent(holdings, line, row, now)):  # By a line just before it.
            return _RESULTS[fate]
        named = unsaved.met.named_by(holdings, line, now)  # A line that `supersedes` a deleted record starts its own.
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
        unsaved.rows.append(row)
        unsaved.met.note(row)
        return result
