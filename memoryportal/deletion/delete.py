"""The ways to delete records and conversations. Each decides what goes, and answers with one receipt."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import wraps
from typing import Concatenate, ParamSpec

from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access, log_entry
from memoryportal.audit.models import Action
from memoryportal.conversations.lookup import named, no_such_conversation
from memoryportal.conversations.models import Conversation
from memoryportal.core.errors import Conflict, Forbidden, NotFound
from memoryportal.core.ids import is_id, new_id
from memoryportal.db.calls import call_sql
from memoryportal.deletion.models import DeletedVersion, Receipt, Way
from memoryportal.deletion.preview import find_matches
from memoryportal.deletion.receipts import ReceiptView, readable_receipts, show_receipt
from memoryportal.deletion.removal import Removal, carry_out, describe, receipt_from
from memoryportal.deletion.stages import try_caches
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.idempotency import drop_keys_of
from memoryportal.memories.lookup import citing, no_such_record, not_yours, readable_version
from memoryportal.memories.models import Evidence, Record, Version
from memoryportal.metering.attempts import Attempt, operation
from memoryportal.operations.models import Operation

P = ParamSpec("P")


def deletion(
    decide: Callable[Concatenate[Principal, P], Receipt],
) -> Callable[Concatenate[Principal, P], ReceiptView]:
    """The deletion, its receipt, its event and its log row commit together, or not at all."""

    @wraps(decide)
    def delete(principal: Principal, /, *args: P.args, **kwargs: P.kwargs) -> ReceiptView:
        with operation(principal, Operation.DELETE) as attempt:
            principal.require(Ability.DELETE)
            receipt = decide(principal, *args, **kwargs)
            attempt.replayed, (attempt.scope, attempt.namespace) = not receipt.opened, receipt.place
            action = Action.DELETE_ALL if receipt.way == Way.EVERYTHING else Action.DELETE
            log_access(principal, action, records=receipt.primary_deleted if receipt.opened else 0)
        try_caches(receipt)
        return show_receipt(principal, receipt)

    return delete


def delete_record(
    principal: Principal,
    version_id: str,
    *,
    block_relearning: bool = True,
    with_cited_turns: bool = False,
    only_this_version: bool = False,
) -> ReceiptView:
    """One of the subject's own records, whole and alone, takes one round trip."""
    if principal.can(Ability.DELETE) and is_id(version_id) and not (with_cited_turns or only_this_version):
        attempt, owner = Attempt(principal, Operation.DELETE), principal.person
        request = describe(
            principal, owner, Removal(Way.RECORD, guard=block_relearning), receipt_id=new_id("del"), now=timezone.now()
        )
        ((issued,),) = call_sql(
            "deletion_delete_own_record", request, version_id, log_entry(principal, Action.DELETE), attempt.event()
        )
        if issued:
            receipt = receipt_from(owner, issued)
            try_caches(receipt)
            return show_receipt(principal, receipt)
    return _delete_any_record(principal, version_id, block_relearning, with_cited_turns, only_this_version)


@deletion
def _delete_any_record(
    principal: Principal, version_id: str, block_relearning: bool, with_cited_turns: bool, only_this_version: bool
) -> Receipt:
    if not is_id(version_id):
        raise no_such_record()
    owner = principal.person
    if Version.objects.shared_with(principal).filter(public_id=version_id).exists():
        owner = readable_version(principal, version_id).person
        if not principal.can(Ability.DELETE_SHARED):
            raise not_yours()
        if with_cited_turns:
            raise Forbidden("evidence: only its author can delete a shared record's turns, so leave it out.")
    owner = lock_person(owner)

    removal = Removal(Way.RECORD, guard=block_relearning, with_cited_turns=with_cited_turns)
    version = Version.objects.of(owner).filter(public_id=version_id).first()
    if version is None:
        deleted = _tombstones(principal, [version_id]).first()
        if deleted is None:
            raise no_such_record()
        surviving = [] if only_this_version else _surviving_records(owner, [deleted])
        return carry_out(principal, owner, replace(removal, records=surviving)) if surviving else deleted.receipt
    if only_this_version and version.is_current:
        detail = "only_this_version: this version is the current one; name an earlier one, or delete the record."
        raise Conflict(detail, code="already_current")
    alone = replace(removal, way=Way.VERSION, versions=[version.pk])
    whole = replace(removal, records=[version.record_id])
    receipt = carry_out(principal, owner, alone if only_this_version else whole)
    receipt.place = (version.scope, version.namespace if principal.is_about(owner.pk) else None)
    return receipt


@deletion
def delete_selection(principal: Principal, ids: Collection[str], *, block_relearning: bool = True) -> Receipt:
    owner, wanted = lock_person(principal.person), {id_ for id_ in ids if is_id(id_)}
    found = dict(Version.objects.of(owner).filter(public_id__any=wanted).values_list("public_id", "record"))
    deleted = {gone.public_id: gone for gone in _tombstones(principal, wanted).filter(person=owner)}
    for position, version_id in enumerate(ids):
        if version_id not in found and version_id not in deleted:
            raise NotFound(f"ids.{position}: is no record of yours, so nothing was deleted; leave it out.")
    records = {*found.values(), *_surviving_records(owner, deleted.values())}
    if deleted and not records:
        return max((gone.receipt for gone in deleted.values()), key=lambda receipt: receipt.requested_at)
    return carry_out(principal, owner, Removal(Way.SELECTION, records=records, guard=block_relearning))


@deletion
def delete_matching(principal: Principal, matching: RecordFilter, *, seal: str, block_relearning: bool) -> Receipt:
    """`seal` comes from the preview, so that exactly what was counted goes."""
    owner = lock_person(principal.person)
    matches = find_matches(principal, matching)
    if matches.seal != seal:
        raise Conflict("The matches have changed since they were counted; count them again.", code="matches_changed")
    if matching.namespace and matching.is_whole_namespace:
        return _delete_namespace(principal, owner, matching.namespace, guard=block_relearning)
    return carry_out(principal, owner, Removal(Way.MATCHES, records=matches.records, guard=block_relearning))


@deletion
def delete_namespace(principal: Principal, namespace: str, *, block_relearning: bool = False) -> Receipt:
    return _delete_namespace(principal, lock_person(principal.person), namespace, guard=block_relearning)


@deletion
def delete_everything(
    principal: Principal, *, with_conversations: bool = False, block_relearning: bool = True
) -> Receipt:
    owner = lock_person(principal.person)
    records = records_of(Version.objects.of(owner))
    conversations = _all_conversations(principal) if with_conversations else set()
    removal = Removal(Way.EVERYTHING, records=records, conversations=conversations, guard=block_relearning)
    return carry_out(principal, owner, removal)


@deletion
def delete_conversation(principal: Principal, conversation_id: str, *, with_memories: bool = False) -> Receipt:
    """Its memories are those that now cite it. A record that has moved on loses only the versions that did."""
    owner = lock_person(principal.person)
    conversation = named(Conversation.objects.of(owner), conversation_id).first()
    drawn = list(Version.objects.of(owner).filter(citing(conversation_id)).values_list("pk", "record", "is_current"))
    if conversation is None and not drawn:
        raise no_such_conversation()
    if conversation and conversation.receipt_id and not (with_memories and drawn):
        return Receipt.objects.of(owner).get(public_id=conversation.receipt_id)
    removal = Removal(
        Way.CONVERSATION,
        conversations=[conversation_id],
        records=[record for _, record, is_current in drawn if with_memories and is_current],
        versions=[version for version, _, is_current in drawn if with_memories and not is_current],
        guard=True,
        memories_kept=0 if with_memories else len({record for _, record, _ in drawn}),
    )
    return carry_out(principal, owner, removal)


def records_of(versions: QuerySet[Version]) -> list[int]:
    return list(versions.filter(is_current=True).values_list("record", flat=True))


def _delete_namespace(principal: Principal, owner: Person, namespace: str, *, guard: bool) -> Receipt:
    records = records_of(Version.objects.of(owner).filter(namespace=namespace))
    receipt = carry_out(principal, owner, Removal(Way.NAMESPACE, records=records, guard=guard))
    receipt.place = (None, namespace)
    drop_keys_of(owner, namespace)
    return receipt


def _tombstones(principal: Principal, ids: Collection[str]) -> QuerySet[DeletedVersion]:
    visible = DeletedVersion.unscoped.filter(receipt__in=readable_receipts(principal))
    return visible.filter(public_id__any=ids).select_related("receipt")


def _surviving_records(owner: Person, deleted: Iterable[DeletedVersion]) -> list[int]:
    """A first version's id is also its record's, so it still deletes the record after that version has gone alone."""
    records = Record.objects.of(owner).filter(pk__any=[gone.surviving_record for gone in deleted])
    return list(records.values_list("pk", flat=True))


def _all_conversations(principal: Principal) -> set[str]:
    """Those held here, and those that are only cited."""
    known = dict(Conversation.objects.owned_by(principal).values_list("external_id", "deleted_at"))
    cited = {
        conversation_id
        for rows in (Version.objects.owned_by(principal), Evidence.objects.owned_by(principal))
        for conversation_id in rows.values_list("cited_conversation", flat=True).distinct()
    }
    return {name for name in cited | known.keys() if name and not known.get(name)}
