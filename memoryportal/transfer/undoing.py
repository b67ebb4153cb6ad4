"""Takes back what an import brought in. It guards nothing, and the same file can be imported again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.models import Organisation, Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import brought_by
from memoryportal.conversations.models import Conversation, Turn
from memoryportal.core.errors import Conflict, NotFound, OnHold
from memoryportal.core.ids import is_id
from memoryportal.deletion.of_imports import undoing
from memoryportal.deletion.on_request import Request, delete
from memoryportal.deletion.plan import Target
from memoryportal.deletion.receipts import ReceiptView
from memoryportal.memories.models import Assertion
from memoryportal.transfer.models import ImportedRow, UnfinishedImport, Upload, UploadState


@dataclass(frozen=True)
class OneImport(Request):
    import_id: str

    def target(self, principal: Principal, owner: Person) -> Target:
        wanted = self.import_id if is_id(self.import_id) else ""
        if not has_anything_from(owner, wanted):
            raise NotFound("import_id: nothing of yours came from such an import; check the id.")
        if Upload.objects.of(owner).filter(public_id=wanted, state=UploadState.IMPORTING).exists():
            raise Conflict("import_id: this import is still running; let it finish.", code="still_importing")
        return undoing(owner, wanted, timezone.now())


def has_anything_from(person: Person, import_id: str) -> bool:
    return any(each.exists() for each in _traces(import_id, lambda rows: rows.of(person)))


def _traces(import_id: str, whose: Callable[[Any], QuerySet[Any]]) -> list[QuerySet[Any]]:
    """All that shows that something of the import is still here."""
    turns, conversations = brought_by(import_id)
    marks_and_assertions = (whose(model.objects).filter(import_id=import_id) for model in (ImportedRow, Assertion))
    return [*marks_and_assertions, whose(Turn.objects).filter(turns), whose(Conversation.objects).filter(conversations)]


def undo_import(principal: Principal, import_id: str) -> ReceiptView:
    return delete(principal, OneImport(import_id))


def undo_for_everyone(organisation: Organisation, import_id: str) -> list[ReceiptView]:
    wanted = import_id if is_id(import_id) else ""
    traces = _traces(wanted, lambda rows: rows.within(organisation))
    keys = {key for rows in traces for key in rows.values_list("person", flat=True).distinct()}
    people = Person.objects.filter(pk__any=keys).select_related("organisation")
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
