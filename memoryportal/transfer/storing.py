"""Stores checked lines. Each person's part of a batch is one transaction, so an interrupted import can resume."""

from collections.abc import Iterator, Mapping

from django.db import transaction
from django.db.models import DateTimeField, F, Value
from django.db.models.functions import Greatest
from django.utils import timezone

from memoryportal.accounts.consent import decide_consent, require_memory_on
from memoryportal.accounts.models import Consent, Organisation, Person
from memoryportal.accounts.people import find_or_create_person, lock_person, require_active
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.models import Conversation
from memoryportal.conversations.storing import Arrival, new_conversation, save_arrivals
from memoryportal.core.errors import Refusal
from memoryportal.db.bulk import insert_all
from memoryportal.memories.models import Record
from memoryportal.memories.origins import note_turns
from memoryportal.memories.saving import save
from memoryportal.memories.search_index import reindex_citing
from memoryportal.memories.vectors import leave_to_sweep
from memoryportal.transfer.conversation_rows import Here
from memoryportal.transfer.lines import ConversationLine, Declined, Line, MemoryLine, PersonLine, Place, Unlisted
from memoryportal.transfer.memory_rows import Counters, Histories, MemoryRows, Result, Unsaved
from memoryportal.transfer.report import Report


class Importer:
    def __init__(self, organisation: Organisation, report: Report, histories: Histories) -> None:
        self.organisation = organisation
        self.report = report
        self.people: set[int] = set()
        self._memories = MemoryRows(report, histories)

    def store(self, batch: Mapping[str, list[tuple[Place, Line]]]) -> None:
        for subject, lines in batch.items():
            with transaction.atomic():
                try:
                    person = self.admit(subject)
                except Refusal as refusal:
                    for place, _ in lines:
                        self.report.skip(place, refusal)
                    continue
                if person.pk not in self.people:
                    self.note(person)
                self.people.add(person.pk)
                self._store_lines(person, lines)

    def note(self, person: Person) -> None:
        log_access(Principal.operator(person), Action.IMPORT, import_id=self.report.import_id)

    def admit(self, subject: str) -> Person:
        person = lock_person(find_or_create_person(self.organisation, subject))
        require_active(person)
        if person.consent == Consent.UNDECIDED:
            # By importing, the operator attests that these people agreed; the history says that it was the operator.
            person.consent = decide_consent(Principal.operator(person), Consent.GRANTED).state
        require_memory_on(person)
        return person

    def _store_lines(self, person: Person, lines: list[tuple[Place, Line]]) -> None:
        for _, line in lines:
            if isinstance(line, PersonLine):
                find_or_create_person(self.organisation, str(person.subject), name=line.name, email=line.email)
        if chats := [(place, line) for place, line in lines if isinstance(line, ConversationLine)]:
            self._store_conversations(person, chats)
        if memories := [(place, line) for place, line in lines if isinstance(line, MemoryLine)]:
            self._store_memories(person, memories)

    def _store_conversations(self, person: Person, lines: list[tuple[Place, ConversationLine]]) -> None:
        import_id = self.report.import_id
        for run in _runs_without_repeats(lines):
            rows = Conversation.objects.of(person).filter(external_id__any=list(run))
            known, arrivals = {each.external_id: each for each in rows}, []
            for name, (place, line) in run.items():
                coming = self._memories.admit(person, line, Here.of(known.get(name), line, import_id))
                if coming.refusal and not isinstance(line, Declined):
                    self.report.skip(place, coming.refusal)
                if coming.leaves_a_row:
                    conversation = known.get(name) or new_conversation(person, name, import_id=import_id)
                    if coming.is_deleted:
                        conversation.deleted_at = timezone.now()
                    arrivals.append(Arrival(conversation, line.title, coming.turns, coming.gaps))
            save_arrivals(arrivals, import_id=import_id)
            note_turns(person, [(each.conversation.external_id, turn.turn) for each in arrivals for turn in each.turns])
            reindex_citing(person, [each.conversation.external_id for each in arrivals])

    def _store_memories(self, person: Person, lines: list[tuple[Place, MemoryLine]]) -> None:
        unsaved = Unsaved.of(person)
        results = self._memories.write(unsaved, [line for _, line in lines])
        added = save(person, unsaved.holdings, timezone.now())
        leave_to_sweep(added)
        insert_all(unsaved.rows)
        for counters in unsaved.counters:
            _carry(person, counters)
        for (place, line), result in zip(lines, results, strict=True):
            if not isinstance(line, Unlisted):  # The preview has counted those.
                self._count(place, result)

    def _count(self, place: Place, result: Result | Refusal) -> None:
        self.report.duplicates += result == Result.DUPLICATE
        self.report.suppressed += result == Result.SUPPRESSED
        if isinstance(result, Refusal):
            self.report.skip(place, result)


def _runs_without_repeats(
    lines: list[tuple[Place, ConversationLine]],
) -> Iterator[dict[str, tuple[Place, ConversationLine]]]:
    """By the conversation's id. A second line about one must find the first stored."""
    run: dict[str, tuple[Place, ConversationLine]] = {}
    for place, line in lines:
        if line.id in run:
            yield run
            run = {}
        run[line.id] = place, line
    yield run


def _carry(person: Person, counters: Counters) -> None:
    record, given = counters
    Record.objects.of(person).filter(pk=record.row or 0).update(
        use_count=Greatest("use_count", given.use_count),
        last_used_at=Greatest("last_used_at", Value(given.last_used_at, DateTimeField())),
        counted_since=F("counted_since") if given.counted_since else None,
    )
