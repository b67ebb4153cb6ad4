"""What the undoing of an import comes to. The request is in `transfer`, and a restore asks here again."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from django.db.models import Exists, OuterRef

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import losing_text
from memoryportal.core.deletion_options import UNDOING_GUARDS
from memoryportal.deletion.models import DeletionKind
from memoryportal.deletion.plan import Target
from memoryportal.memories.lookup import sources_of
from memoryportal.memories.origins import asserted_by, if_undone
from memoryportal.memories.returning import successors_after_undoing


def undoing(owner: Person, import_id: str, now: datetime, *, as_receipted: Target | None = None) -> Target:
    """A replay takes what the receipt took and keeps the rest, though the backup may lack what held that up."""
    asserted = asserted_by(owner, import_id)
    record_of, undone = dict(asserted.values_list("pk", "record")), if_undone(owner, asserted, import_id, now)
    target = as_receipted or Target(
        DeletionKind.IMPORT,
        records={record_of[key] for key, each in undone.items() if each.ends_record},
        versions=[key for key, each in undone.items() if not (each.stays or each.ends_record)],
        guard=UNDOING_GUARDS,
        import_id=import_id,
    )
    target = target.with_successors(successors_after_undoing(owner, import_id, target.versions, now))
    going, whole = set(target.versions), set(target.records)
    staying = {key: each for key, each in undone.items() if key not in going and record_of[key] not in whole}
    return replace(
        target,
        standing_in=[key for key, each in staying.items() if each.needs_stand_in],
        unpinned=[key for key, each in staying.items() if each.loses_pin],
        unconfirmed=[key for key, each in staying.items() if each.loses_confirmation],
        kept={*record_of.values(), *_quoting(owner, import_id)} - whole,
    )


def _quoting(owner: Person, import_id: str) -> Collection[int]:
    """The records that cite one of its turns, whoever wrote them."""
    turn = losing_text(owner, import_id=import_id).filter(
        conversation__external_id=OuterRef("cited_conversation"), number=OuterRef("cited_turn")
    )
    return set(sources_of(owner).filter(Exists(turn)).values_list("version__record", flat=True))
