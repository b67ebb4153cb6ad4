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
from memoryportal.accounts.people import find_or_create_person, lock_person, require_active
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.models import Conversation, Turn
from memoryportal.conversations.write import start_conversations, store_turns
from memoryportal.core.errors import Conflict, Gone, Refusal
from memoryportal.db.bulk import insert_all
from memoryportal.deletion.models import DeletedVersion
from memoryportal.memories import versions
from memoryportal.memories.guard import fingerprints_of, guarded
from memoryportal.memories.lookup import current_of
from memoryportal.memories.models import UNDATED, Channel, Record, Version, live
from memoryportal.memories.versions import Unsaved
from memoryportal.memories.write import Outcome, apply_write
from memoryportal.signing.fingerprints import fingerprint
from memoryportal.transfer.lines import ConversationLine, Line, MemoryLine, PersonLine, Place
from memoryportal.transfer.models import ImportedRow
from memoryportal.transfer.recognition import OURS
from memoryportal.transfer.report import Report
from memoryportal.transfer.row_marks import label_of, row_fingerprint, version_labelled

Histories = dict[tuple[str, str], list[tuple[Place, MemoryLine]]]  # Earlier versions, by subject and `record_id`.


@dataclass(frozen=True)
class _Memory:
    place: Place
    line: MemoryLine
    new: Unsaved
    row: ImportedRow


class Importer:
    def __init__(self, organisation: Organisation, report: Report, histories: Histories) -> None:
        self._histories = histories
        self._rewritten: set[tuple[int, str]] = set()  # Conversations whose turns here are not the file's.
        self.organisation = organisation
        self.report = report
        self.people: set[int] = set()
        self.started_at = timezone.now()
        self._repeats: Counter[bytes] = Counter()

    def store(self, batch: Mapping[str, list[tuple[Place, Line]]]) -> None:
        for subject, lines in batch.items():
            with transaction.atomic():
                try:
                    person = self.admit(subject)
                except Refusal as refusal:
                    for place, _ in lines:
                        self.report.skip(place, refusal)
                    continue
                self.people.add(person.pk)
                self._store_lines(person, lines)

    def admit(self, subject: str) -> Person:
        person = lock_person(find_or_create_person(self.organisation, subject))
        require_active(person)
        if person.consent == Consent.UNDECIDED:
            # By importing, the operator attests that these people agreed; the history says that it was the operator.
            person.consent = decide_consent(Principal.operator(person), Consent.GRANTED).state
        require_memory_on(person)
        return person

    def _store_lines(self, person: Person, lines: list[tuple[Place, Line]]) -> None:
        chats = [line for _, line in lines if isinstance(line, ConversationLine)]
        known = set(
            Conversation.objects.of(person)
            .filter(external_id__any=[chat.id for chat in chats])
            .values_list("external_id", flat=True)
        )
        lines_of_id = Counter(chat.id for chat in chats)
        plain = {
            chat.id: chat
            for chat in chats
            if chat.id not in known and lines_of_id[chat.id] == 1 and chat.turns and not chat.removed_turns
        }
        start_conversations(
            person, [(chat.id, chat.title, chat.turns) for chat in plain.values()], import_id=self.report.import_id
        )
        memories = []
        for place, line in lines:
            if isinstance(line, PersonLine):
                find_or_create_person(self.organisation, str(person.subject), name=line.name, email=line.email)
            elif isinstance(line, MemoryLine):
                memories.append(self._prepare(person, place, line))
            elif line.id not in plain:
                self._store_conversation(person, place, line)
        self._store_memories(person, self._unseen(person, memories))

    def _store_conversation(self, person: Person, place: Place, line: ConversationLine) -> None:
        import_id, now = self.report.import_id, timezone.now()
        is_new = not Conversation.objects.of(person).filter(external_id=line.id).exists()
        try:
            if line.turns:
                store_turns(person, line.id, title=line.title, turns=list(line.turns), import_id=import_id)
        except Gone:
            self.report.skip(place, Gone("The person deleted this conversation, so it stays out."))
        except Conflict:
            self._rewritten.add((person.pk, line.id))
            detail = "This conversation is here with other text; undo the earlier import to bring in this one."
            self.report.skip(place, Conflict(detail, code="turn_conflict"))
        # An import removes nothing that is already here, since that would need a receipt.
        if is_new and (line.deleted or line.removed_turns):
            fields = {
                "import_id": import_id,
                "last_turn_at": now,
                "deleted_at": now if line.deleted and not line.turns else None,
            }
            owner = {"organisation": self.organisation, "person": person}
            conversation, _ = Conversation.unscoped.get_or_create(**owner, external_id=line.id, defaults=fields)
            gaps = [
                Turn(
                    **owner,
                    **turn.model_dump(exclude={"turn"}),
                    number=turn.turn,
                    conversation=conversation,
                    received_at=now,
                    import_id=import_id,
                )
                for turn in line.removed_turns
            ]
            Turn.unscoped.bulk_create(gaps, ignore_conflicts=True, batch_size=1_000)

    def _prepare(self, person: Person, place: Place, line: MemoryLine) -> _Memory:
        line_id, mark = line.record_id or line.id or line.external_id, row_fingerprint(person, line)
        if line.key and not (line_id or line.written_at or line.event_time):
            # A key that goes from A to B and back to A has two equal rows, and both count.
            self._repeats[mark] += 1
            mark = fingerprint("row", mark.hex(), self._repeats[mark])
        row = ImportedRow(
            organisation_id=self.organisation.pk,
            person_id=person.pk,
            fingerprint=mark,
            import_id=self.report.import_id,
            label=label_of(person, line_id) if line_id else None,
        )
        return _Memory(place, line, self._unsaved(person, line), row)

    def _unsaved(self, person: Person, line: MemoryLine) -> Unsaved:
        if self._rewritten:  # Such a reference would quote other words than those that it meant.
            sound = [ref for ref in line.evidence if (person.pk, ref.conversation_id) not in self._rewritten]
            line = line.model_copy(update={"evidence": sound})
        new = versions.from_draft(
            person,
            line,
            channel=Channel.IMPORT,
            import_id=self.report.import_id,
            external_id=line.external_id or (None if line.record_id else line.id),
            written_at=line.written_at,
            confirmed_at=line.confirmed_at,
            pinned=line.pinned or line.confirmed_at is not None,
        )
        new.record.use_count, new.record.last_used_at = line.use_count or 0, line.last_used_at
        if line.use_count is None:
            new.record.counted_since = self.started_at
        return new

    def _unseen(self, person: Person, memories: list[_Memory]) -> list[_Memory]:
        rows = ImportedRow.objects.of(person).filter(fingerprint__any=[each.row.fingerprint for each in memories])
        seen = {bytes(row): version_id for row, version_id in rows.values_list("fingerprint", "version_id")}
        held = set(Version.objects.of(person).filter(public_id__any=seen.values()).values_list("public_id", flat=True))
        # An export that comes back to where it was made names versions that are here, or were.
        exported = [each.line.id for each in memories if each.line.record_id]
        here = set(Version.objects.of(person).filter(public_id__any=exported).values_list("public_id", flat=True))
        gone = set(DeletedVersion.objects.of(person).filter(public_id__any=exported).values_list("pk", flat=True))
        unseen: dict[bytes, _Memory] = {}
        for memory in memories:
            row = bytes(memory.row.fingerprint)
            if (row in seen and seen[row] not in held) or memory.line.id in gone:
                self.report.suppressed += 1
            elif row in seen or row in unseen or memory.line.id in here:
                self.report.duplicates += 1
            else:
                unseen[row] = memory
        return list(unseen.values())

    def _store_memories(self, person: Person, memories: list[_Memory]) -> None:
        """Runs of rows that can only start a record are inserted together. Any other row takes a write's own path."""
        guards = guarded(person, [mark for memory in memories for mark in fingerprints_of(person, memory.new)])
        same = Version.objects.of(person).filter(live(), wording__any=[each.new.version.wording for each in memories])
        wordings = {bytes(wording) for wording in same.values_list("wording", flat=True)}
        labelled = ImportedRow.objects.of(person).filter(
            label__any=[each.row.label for each in memories if each.line.record_id]
        )
        met = {bytes(label) for label in labelled.values_list("label", flat=True) if label}
        run: list[_Memory] = []
        for memory in memories:
            line, wording = memory.line, bytes(memory.new.version.wording)
            plain = not (line.key or line.supersedes) and (line.scope == "user" or self.organisation.sharing == "on")
            if line.record_id:
                plain = plain and memory.row.label not in met and not self._earlier(person, line)
            if plain and wording not in wordings and guards.keys().isdisjoint(fingerprints_of(person, memory.new)):
                run.append(memory)
            else:
                _start_records(run)
                run = []
                self._write(person, memory)
            wordings.add(wording)
        _start_records(run)

    def _write(self, person: Person, memory: _Memory) -> None:
        line, superseded = memory.line, version_labelled(person, memory.line.record_id or memory.line.supersedes)
        if line.record_id and superseded:  # Another export of a record that an earlier import brought in.
            superseded = current_of(superseded)
            if memory.new.version.happened_at <= superseded.happened_at:
                self.report.duplicates += 1
                return
        # Two records of one export stay two, even if a correction has given them the same text.
        twins = Version.objects.of(person).filter(wording=memory.new.version.wording, import_id=self.report.import_id)
        merge = not (self.report.format == OURS and line.record_id and twins.exists())
        try:
            version, outcome = apply_write(
                person, line, memory.new, superseded=superseded, now=timezone.now(), merge=merge
            )
        except Refusal as refusal:
            if refusal.code != "suppressed":
                self.report.skip(memory.place, refusal)
                return
            self.report.suppressed += 1
        else:
            memory.row.version_id = version.public_id
            if outcome == Outcome.DUPLICATE:
                self.report.duplicates += 1
            elif outcome != Outcome.CREATED:
                _carry_counters(version.record, memory.new.record)
            else:
                self._add_history(person, version, line)
        memory.row.save()

    def _earlier(self, person: Person, line: MemoryLine) -> list[MemoryLine]:
        return [earlier for _, earlier in self._histories.get((str(person.subject), line.record_id or ""), [])]

    def _add_history(self, person: Person, current: Version, line: MemoryLine) -> None:
        """Each version replaces the one that it names. In a file that gives no ids, that is the one before it."""
        lines = self._earlier(person, line)
        if line.id is None:
            lines.sort(key=lambda earlier: earlier.written_at or UNDATED)
        added: list[tuple[MemoryLine, Version]] = []
        for earlier in lines:
            new = self._unsaved(person, earlier)
            if not guarded(person, [bytes(new.version.wording)]):
                versions.keep_as_history(current, new)
                added.append((earlier, new.version))
        if added:  # A record's lasting id is its first version's.
            Record.unscoped.filter(pk=current.record_id).update(public_id=added[0][1].public_id)
        by_id, previous = {each.id: version for each, version in added if each.id}, None
        for each, version in [*added, (line, current)]:
            version.replaces, previous = by_id.get(each.supersedes or "") if each.id else previous, version
            if version.replaces:
                version.save(update_fields=["replaces"])


def _start_records(memories: list[_Memory]) -> None:
    versions.start_records([memory.new for memory in memories])
    for memory in memories:
        memory.row.version_id = memory.new.version.public_id
    insert_all([memory.row for memory in memories])


def _carry_counters(record: Record, given: Record) -> None:
    """Counters belong to the record, and a file may give them on any of its versions."""
    Record.unscoped.filter(pk=record.pk).update(
        use_count=Greatest("use_count", given.use_count),
        last_used_at=Greatest("last_used_at", Value(given.last_used_at, DateTimeField())),
        counted_since=F("counted_since") if given.counted_since else None,
    )
