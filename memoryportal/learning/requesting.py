"""Asks for a conversation to be learned from, and says how far that has got."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.consent import lock_for_writing, require_processor
from memoryportal.accounts.language_models import model_of
from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_if_staff
from memoryportal.conversations.lookup import held_turns, named, no_such_conversation
from memoryportal.conversations.models import Conversation
from memoryportal.core.drafts import DEFAULT_NAMESPACE
from memoryportal.core.errors import NotFound
from memoryportal.core.ids import is_id, new_id
from memoryportal.core.turns import NewTurn, require_open
from memoryportal.learning.job import enqueue, waiting_turns
from memoryportal.learning.keeping import keep
from memoryportal.learning.models import Learning, Progress
from memoryportal.memories.lookup import sources_of

KEPT_FOR = timedelta(days=30)


@transaction.atomic
def ask_to_learn(
    principal: Principal,
    conversation_id: str,
    *,
    namespace: str = DEFAULT_NAMESPACE,
    options: Mapping[str, Any] | None = None,
) -> Learning:
    """From the turns that nothing has learned from or is about to. With none, it answers the one that is under way."""
    person, model = lock_for_writing(principal), model_of(principal.organisation)
    conversation = named(Conversation.objects.of(person), conversation_id).first()
    if conversation is None:
        raise no_such_conversation()
    require_open(is_deleted=bool(conversation.deleted_at))
    require_processor(person, model.processor if model else None)
    under_way = list(_of(person, conversation_id).filter(status=Progress.QUEUED))
    taken = {number for each in under_way for number in each.turns}
    turns = [
        each for each in waiting_turns(person, conversation_id).values_list("number", flat=True) if each not in taken
    ]
    if under_way and not turns:
        return under_way[0]
    learning = _new(principal, conversation_id, turns, namespace, options)
    learning.processor = model.processor if model else None
    if not turns:
        learning.status, learning.options = Progress.DONE, {}
    learning.save()
    if turns:
        enqueue(learning)
    return learning


@transaction.atomic
def keep_as_said(
    principal: Principal, conversation_id: str, turns: Sequence[NewTurn], *, options: Mapping[str, Any]
) -> Learning:
    """For an application that wants no extractor. Each turn becomes a memory, and its line says who spoke it.

    One that is sent again does not bring back a wording that has been replaced since.
    """
    person = lock_for_writing(principal)
    learning = _new(principal, conversation_id, [each.turn for each in turns], DEFAULT_NAMESPACE, options)
    held = held_turns(person).filter(conversation__external_id=conversation_id, number__any=learning.turns)
    texts = {turn.turn: turn.text for turn in turns}
    replaced = sources_of(person).filter(cited_conversation=conversation_id, version__is_current=False)
    numbers = list(replaced.filter(cited_turn__any=learning.turns).values_list("cited_turn", flat=True))
    fresh = held.exclude(is_learned=True, number__any=numbers)
    open_turns = {turn.number: turn for turn in fresh if turn.text == texts[turn.number]}
    for turn in turns:
        cited = {"conversation_id": conversation_id, "turn": turn.turn}
        fields = {"text": turn.text, "derivation": "stated", "evidence": cited}
        keep(principal, learning, fields, open_turns=open_turns)
    held.update(is_learned=True)
    learning.status, learning.options = Progress.DONE, {}
    learning.save()
    return learning


def get_learning(principal: Principal, learning_id: str) -> Learning:
    for learning in Learning.objects.owned_by(principal).filter(pk=learning_id if is_id(learning_id) else ""):
        log_if_staff(principal)
        return learning
    raise NotFound("There is no such learning; check the id. One is kept for 30 days.")


def has_failed(principal: Principal, conversation_id: str) -> bool:
    """Whether the latest attempt on this conversation failed, and left turns unread."""
    latest = _of(principal.person, conversation_id).first()
    is_failed = latest is not None and latest.status == Progress.FAILED
    return is_failed and waiting_turns(principal.person, conversation_id).exists()


def drop_old_learnings(now: datetime) -> None:
    Learning.objects.for_housekeeping().filter(created_at__lt=now - KEPT_FOR).delete()


def _of(person: Person, conversation_id: str) -> QuerySet[Learning]:
    return Learning.objects.of(person).filter(conversation_id=conversation_id).order_by("-created_at")


def _new(
    principal: Principal, conversation_id: str, turns: list[int], namespace: str, options: Mapping[str, Any] | None
) -> Learning:
    return Learning(
        organisation=principal.organisation,
        person=principal.person,
        public_id=new_id("lrn"),
        conversation_id=conversation_id,
        turns=turns,
        namespace=namespace,
        via=principal.via,
        options=dict(options or {}),
        created_at=timezone.now(),
    )
