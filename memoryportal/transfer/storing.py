"""Stores checked lines. Each person's part of a batch is one transaction, so an interrupted import can resume."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import DateTimeField, F, Value
from django.db.models.functions import Greatest
from django.utils import timezone

from memoryportal.accounts.consent import decide_consent, require_memory_on
from memoryportal.accounts.models import Consent, Organisation, Person
from memoryportal.accounts.people import find_or_create_person, find_person, lock_person, require_active
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.write import store_turns
from memoryportal.errors import Gone, Refusal
from memoryportal.fingerprints import fingerprint
from memoryportal.memories import versions
from memoryportal.memories.guard import fingerprints_of, guarded
from memoryportal.memories.models import Channel, Record, Version, live
from memoryportal.memories.versions import Unsaved
from memoryportal.memories.write import Outcome, apply_write
from memoryportal.transfer.lines import ConversationLine, Line, MemoryLine, PersonLine, Place
from memoryportal.transfer.models import ImportedRow
from memoryportal.transfer.report import Report


@dataclass(frozen=True)
class _Memory:
    place: Place
    line: MemoryLine
    new: Unsaved
    row: ImportedRow


def was_imported(organisation: Organisation, subject: str, line_id: str) -> bool:
    person = find_person(organisation, subject)
    return person is not None and ImportedRow.objects.of(person).filter(label=_label(person, line_id)).exists()


class Importer:
    def __init__(self, organisation: Organisation, report: Report) -> None:
        self.organisation = organisation
        self.report = report
        self.people: set[int] = set()
        self.started_at = timezone.now()
        self._repeats: Counter[bytes] = Counter()

    def store(self, batch: Mapping[str, list[tuple[Place, Line]]]) -> None:
        for subject, lines in batch.items():
            with transaction.atomic():
                try:
                    person = self._admit(subject)
                except Refusal as refusal:
                    for place, _ in lines:
                        self.report.skip(place, refusal.detail)
                    continue
                self._store_lines(person, lines)

    def _admit(self, subject: str) -> Person:
        person = lock_person(find_or_create_person(self.organisation, subject))
        require_active(person)
        if person.consent == Consent.UNDECIDED:
            # By importing, the operator attests that these people agreed; the history says that it was the operator.
            person.consent = decide_consent(Principal.operator(person), Consent.GRANTED).state
        require_memory_on(person)
        self.people.add(person.pk)
        return person

    def _store_lines(self, person: Person, lines: list[tuple[Place, Line]]) -> None:
        memories = []
        for place, line in lines:
            if isinstance(line, PersonLine):
                find_or_create_person(self.organisation, str(person.subject), name=line.name, email=line.email)
            elif isinstance(line, ConversationLine):
                self._store_conversation(person, place, line)
            else:
                memories.append(self._prepare(person, place, line))
        self._store_memories(person, self._unseen(person, memories))

    def _store_conversation(self, person: Person, place: Place, line: ConversationLine) -> None:
        try:
            store_turns(person, line.id, title=line.title, turns=list(line.turns), import_id=self.report.import_id)
        except Gone:
            self.report.skip(place, "The person deleted this conversation, so it stays out.")
        except Refusal as refusal:
            self.report.skip(place, refusal.detail)

    def _prepare(self, person: Person, place: Place, line: MemoryLine) -> _Memory:
        new = versions.from_draft(
            person,
            line,
            channel=Channel.IMPORT,
            import_id=self.report.import_id,
            external_id=line.external_id or line.id,
            written_at=line.written_at,
            confirmed_at=line.confirmed_at,
            pinned=line.pinned or line.confirmed_at is not None,
        )
        new.record.use_count, new.record.last_used_at = line.use_count or 0, line.last_used_at
        if line.use_count is None:
            new.record.counted_since = self.started_at
        line_id = line.id or line.external_id
        row = ImportedRow(
            organisation=self.organisation,
            person=person,
            fingerprint=self._fingerprint(line, new),
            import_id=self.report.import_id,
            label=_label(person, line_id) if line_id else None,
        )
        return _Memory(place, line, new, row)

    def _fingerprint(self, line: MemoryLine, new: Unsaved) -> bytes:
        """Counters are left out, because they change between one export of a row and the next."""
        version = new.version
        identity = (line.id, line.external_id, line.written_at, line.event_time)
        place = (line.scope, line.namespace, line.key, line.supersedes)
        cited = [reference[:2] for reference in new.references]
        row = fingerprint("row", bytes(version.wording).hex(), version.data_json, cited, *place, *identity)
        if line.key and not any(identity):
            # A key that goes from A to B and back to A has two equal rows, and both count.
            self._repeats[row] += 1
            return fingerprint("row", row.hex(), self._repeats[row])
        return row

    def _unseen(self, person: Person, memories: list[_Memory]) -> list[_Memory]:
        rows = ImportedRow.objects.of(person).filter(fingerprint__any=[each.row.fingerprint for each in memories])
        seen = {bytes(row): version_id for row, version_id in rows.values_list("fingerprint", "version_id")}
        held = set(Version.objects.of(person).filter(public_id__any=seen.values()).values_list("public_id", flat=True))
        unseen: dict[bytes, _Memory] = {}
        for memory in memories:
            row = bytes(memory.row.fingerprint)
            if row in seen and seen[row] not in held:
                self.report.suppressed += 1
            elif row in seen or row in unseen:
                self.report.duplicates += 1
            else:
                unseen[row] = memory
        return list(unseen.values())

    def _store_memories(self, person: Person, memories: list[_Memory]) -> None:
        """Runs of rows that can only start a record are inserted together. Any other row takes a write's own path."""
        guards = guarded(person, [mark for memory in memories for mark in fingerprints_of(person, memory.new)])
        same = Version.objects.of(person).filter(live(), wording__any=[each.new.version.wording for each in memories])
        wordings = {bytes(wording) for wording in same.values_list("wording", flat=True)}
        run: list[_Memory] = []
        for memory in memories:
            line, wording = memory.line, bytes(memory.new.version.wording)
            plain = not (line.key or line.supersedes) and (line.scope == "user" or self.organisation.sharing == "on")
            if plain and wording not in wordings and guards.keys().isdisjoint(fingerprints_of(person, memory.new)):
                run.append(memory)
            else:
                _start_records(run)
                run = []
                self._write(person, memory)
            wordings.add(wording)
        _start_records(run)

    def _write(self, person: Person, memory: _Memory) -> None:
        superseded = _version_of(person, memory.line.supersedes)
        try:
            version, outcome = apply_write(person, memory.line, memory.new, superseded=superseded, now=timezone.now())
        except Refusal as refusal:
            if refusal.code != "suppressed":
                self.report.skip(memory.place, refusal.detail)
                return
            self.report.suppressed += 1
        else:
            memory.row.version_id = version.public_id
            if outcome == Outcome.DUPLICATE:
                self.report.duplicates += 1
            elif outcome != Outcome.CREATED:
                _carry_counters(version.record, memory.new.record)
        memory.row.save()


def _start_records(memories: list[_Memory]) -> None:
    versions.start_records([memory.new for memory in memories])
    for memory in memories:
        memory.row.version_id = memory.new.version.public_id
    ImportedRow.unscoped.bulk_create([memory.row for memory in memories])


def _carry_counters(record: Record, given: Record) -> None:
    """Counters belong to the record, and a file may give them on any of its versions."""
    Record.unscoped.filter(pk=record.pk).update(
        use_count=Greatest("use_count", given.use_count),
        last_used_at=Greatest("last_used_at", Value(given.last_used_at, DateTimeField())),
        counted_since=F("counted_since") if given.counted_since else None,
    )


def _version_of(person: Person, line_id: str | None) -> Version | None:
    """None also when that version has been deleted since; the line then starts a record of its own."""
    if line_id is None:
        return None
    rows = ImportedRow.objects.of(person).filter(label=_label(person, line_id)).order_by("-pk")
    return Version.objects.of(person).filter(public_id__in=rows.values("version_id")[:1]).first()


def _label(person: Person, line_id: str) -> bytes:
    return fingerprint("line id", person.public_id, line_id)
