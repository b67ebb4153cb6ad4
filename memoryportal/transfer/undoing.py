"""Takes back what an import brought in. It guards nothing, and the same file can be imported again."""

from dataclasses import dataclass

from django.db.models import QuerySet

from memoryportal.accounts.models import Organisation, Person
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.models import Turn, TurnState
from memoryportal.core.errors import Conflict, NotFound
from memoryportal.core.ids import is_id
from memoryportal.deletion.delete import deletion
from memoryportal.deletion.models import Receipt, Way
from memoryportal.deletion.receipts import ReceiptView
from memoryportal.deletion.removal import Removal, carry_out
from memoryportal.memories.models import Version
from memoryportal.transfer.models import ImportedRow, Upload, UploadState


@dataclass(frozen=True)
class Imported:
    memories: int
    changed_since: int  # These stay, and lose only their imported versions.
    conversations: int


def preview_undo(principal: Principal, import_id: str) -> Imported:
    turns = _turns(principal, import_id)
    removal = _removal(principal, import_id)
    changed = Version.objects.owned_by(principal).filter(pk__any=removal.versions).values("record").distinct()
    return Imported(len(removal.records), changed.count(), turns.values("conversation").distinct().count())


@deletion
def undo_import(principal: Principal, import_id: str) -> Receipt:
    owner = lock_person(principal.person)
    removal, uploads = _removal(principal, import_id), Upload.objects.of(owner).filter(public_id=import_id)
    if uploads.filter(state=UploadState.IMPORTING).exists():
        raise Conflict("import_id: this import is still running; let it finish.", code="still_importing")
    ImportedRow.objects.of(owner).filter(import_id=import_id).delete()
    uploads.delete()
    return carry_out(principal, owner, removal)


def undo_for_everyone(organisation: Organisation, import_id: str) -> list[ReceiptView]:
    named = {"organisation": organisation, "import_id": import_id if is_id(import_id) else ""}
    holders = (
        ImportedRow.unscoped.filter(**named)
        .values("person")
        .union(Turn.unscoped.filter(**named, state=TurnState.AVAILABLE).values("person"))
    )
    people = Person.objects.filter(pk__any=[row["person"] for row in holders]).select_related("organisation")
    if not people:
        raise NotFound("Nothing here came from an import with that id; check the id.")
    return [undo_import(Principal.operator(person), import_id) for person in people]


def _turns(principal: Principal, import_id: str) -> QuerySet[Turn]:
    turns = Turn.objects.owned_by(principal).filter(conversation__person=principal.person, state=TurnState.AVAILABLE)
    return turns.filter(import_id=import_id if is_id(import_id) else "")


def _removal(principal: Principal, import_id: str) -> Removal:
    own, wanted = Version.objects.owned_by(principal), import_id if is_id(import_id) else ""
    imported = dict(own.filter(import_id=wanted).values_list("pk", "record"))
    if not (
        imported
        or _turns(principal, wanted).exists()
        or ImportedRow.objects.owned_by(principal).filter(import_id=wanted).exists()
    ):
        raise NotFound("import_id: nothing of yours came from such an import; check the id.")
    changed = set(
        own.filter(record__any=set(imported.values())).exclude(import_id=wanted).values_list("record", flat=True)
    )
    versions = [version for version, record in imported.items() if record in changed]
    return Removal(Way.IMPORT, records=set(imported.values()) - changed, versions=versions, import_id=import_id)
