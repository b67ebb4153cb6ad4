"""Takes back what an import brought in. It guards nothing, and the same file can be imported again."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef
from django.utils import timezone

from memoryportal.accounts.models import Organisation, Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import held_turns, losing_text
from memoryportal.conversations.models import Turn, TurnState
from memoryportal.core.errors import Conflict, NotFound, OnHold
from memoryportal.core.ids import is_id
from memoryportal.deletion.models import DeletionKind
from memoryportal.deletion.on_request import Request, delete
from memoryportal.deletion.plan import Target
from memoryportal.deletion.receipts import ReceiptView
from memoryportal.memories.lookup import sources_of
from memoryportal.memories.models import Assertion, Version
from memoryportal.memories.origins import held_up_by_more_than
from memoryportal.memories.returning import successors_after_undoing
from memoryportal.transfer.leftovers import remove_leftovers
from memoryportal.transfer.models import ImportedRow, UnfinishedImport, Upload, UploadState


@dataclass(frozen=True)
class OneImport(Request):
    import_id: str

    def target(self, principal: Principal, owner: Person) -> Target:
        """A version goes if it rests on this import alone, and the person has not vouched for it."""
        wanted, now = self.import_id if is_id(self.import_id) else "", timezone.now()
        own, assertions = Version.objects.of(owner), Assertion.objects.of(owner)
        touched = own.filter(pk__in=assertions.filter(import_id=wanted).values("version"))
        rows = ImportedRow.objects.of(owner).filter(import_id=wanted)
        if not (touched.exists() or held_turns(owner).filter(import_id=wanted).exists() or rows.exists()):
            raise NotFound("import_id: nothing of yours came from such an import; check the id.")
        if Upload.objects.of(owner).filter(public_id=wanted, state=UploadState.IMPORTING).exists():
            raise Conflict("import_id: this import is still running; let it finish.", code="still_importing")
        resting_on_it = touched.filter(~held_up_by_more_than(owner, wanted, now), vouched=False)
        going = dict(resting_on_it.values_list("pk", "record"))
        of_those_records = own.filter(record__in=touched.values("record")).values_list("pk", "record")
        kept = {record for version, record in of_those_records if version not in going}
        target = Target(
            DeletionKind.IMPORT,
            records=set(going.values()) - kept,
            versions=[version for version, record in going.items() if record in kept],
            memories_kept=len(kept | (_quoting(owner, wanted) - set(going.values()))),
            import_id=wanted,
        )
        return target.with_successors(successors_after_undoing(owner, wanted, target.versions, now))

    def finish(self, owner: Person, target: Target) -> None:
        remove_leftovers(owner, target)


def _quoting(owner: Person, import_id: str) -> set[int]:
    """The records that cite one of its turns, whoever wrote them."""
    turn = losing_text(owner, import_id=import_id).filter(
        conversation__external_id=OuterRef("cited_conversation"), number=OuterRef("cited_turn")
    )
    return set(sources_of(owner).filter(Exists(turn)).values_list("version__record", flat=True))


def undo_import(principal: Principal, import_id: str) -> ReceiptView:
    return delete(principal, OneImport(import_id))


def undo_for_everyone(organisation: Organisation, import_id: str) -> list[ReceiptView]:
    wanted = import_id if is_id(import_id) else ""
    rows = ImportedRow.objects.within(organisation).filter(import_id=wanted).values("person")
    turns = Turn.objects.within(organisation).filter(import_id=wanted, state=TurnState.AVAILABLE).values("person")
    people = Person.objects.filter(pk__any=[row["person"] for row in rows.union(turns)]).select_related("organisation")
    if not people:
        raise NotFound("Nothing here came from an import with that id; check the id.")
    receipts, held = [], 0
    for person in people:
        try:
            receipts.append(undo_import(Principal.operator(person), import_id))
        except OnHold:
            held += 1
    if held:
        raise OnHold(
            f"People whose part stays, under a legal hold: {held:,}. It was undone for the {len(receipts):,} others; "
            "run this again once the holds are released."
        )
    UnfinishedImport.objects.filter(organisation=organisation, import_id=wanted).delete()
    return receipts
