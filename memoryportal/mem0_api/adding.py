"""Mem0's `add`: the messages become turns of a conversation, and are learned from or kept as they are."""

import json
from typing import Any

from django.db.models import Max

from memoryportal.accounts.consent import require_memory_on, require_processor
from memoryportal.accounts.language_models import model_of
from memoryportal.accounts.principal import PERSONAL_TOKEN, PORTAL, Principal
from memoryportal.conversations.models import Conversation
from memoryportal.core.drafts import DEFAULT_NAMESPACE, Amendment
from memoryportal.core.limits import checked, is_conversation_id
from memoryportal.core.messages import NewMessages, overlap_of, spoken_in
from memoryportal.deletion.clearings import fresh_starts_of
from memoryportal.deletion.models import Receipt
from memoryportal.learning.job import run_learning
from memoryportal.learning.models import Learning
from memoryportal.learning.requesting import ask_to_learn, get_learning, keep_as_said
from memoryportal.mem0_api.fields import IDS, OURS, Addition, BadRequest, Id
from memoryportal.mem0_api.finding import new_or_known_member
from memoryportal.memories.turns import add_messages, turns_to_compare
from memoryportal.signing.fingerprints import fingerprint
from memoryportal.transfer.formats.mem0 import with_lists

_WITHOUT_A_RUN = "mem0-"


def add(key: Principal, given: Addition) -> tuple[Principal, Learning]:
    """With no model to wait for, it has been learned by the time that this returns."""
    ids = _ids_in(given)
    options = _options(given, ids)
    principal, model = new_or_known_member(key, ids["user_id"]), model_of(key.organisation)
    require_memory_on(principal.person)
    if given.infer is not False and model:
        require_processor(principal.person, model.processor)
    conversation = _conversation_for(principal, given, ids.get("run_id"), options)
    turns, _ = add_messages(principal, conversation, NewMessages(messages=given.messages), at=given.timestamp)
    if given.infer is False or not turns:
        return principal, keep_as_said(principal, conversation, turns, options=options)
    learning = ask_to_learn(principal, conversation, options=options)
    if model is None:
        run_learning(learning.pk)
    return principal, get_learning(principal, learning.pk)


def _ids_in(given: Addition) -> dict[str, str]:
    filters = given.filters or {}
    parts = filters["AND"] if isinstance(filters.get("AND"), list) and len(filters) == 1 else [filters]
    if not all(isinstance(part, dict) and part.keys() <= set(IDS) for part in parts):
        raise BadRequest(f"filters: when adding, it can only give {', '.join(IDS)}.")
    named = {
        name: value for part in (*parts, given.model_dump(include=set(IDS))) for name, value in part.items() if value
    }
    if named.get("user_id", "*") == "*":
        raise BadRequest("user_id: is required, since every memory here belongs to a person who can see and delete it.")
    return {name: checked(Id, value, name=name) for name, value in named.items()}


def _options(given: Addition, ids: dict[str, str]) -> dict[str, Any]:
    metadata = with_lists(given.metadata, {name: [value] for name, value in ids.items() if name != "user_id"})
    checked_now: Amendment = checked(Amendment, {"metadata": metadata, "expires_at": given.expiration_date})
    return checked_now.model_dump(mode="json", exclude_none=True)


def _conversation_for(principal: Principal, given: Addition, run_id: str | None, options: dict[str, Any]) -> str:
    """Programs send their whole history again and again, and an old message must not pass for one that is said anew.

    So with no run, messages go on from the last conversation if they overlap it, or else to one that is named after the
    first of them. The name changes when the application means to start afresh: after it has deleted all of something,
    and for a lone message, which is no history, after any deletion of its own or with other options.
    """
    person = principal.person
    if run_id:
        return run_id if is_conversation_id(run_id) else f"run-{fingerprint('run', person.public_id, run_id).hex()}"
    spoken = spoken_in(given.messages)
    own_deletions = Receipt.objects.of(person).exclude(via__any=[PORTAL, PERSONAL_TOKEN]).exclude(requested_by=None)
    if len(spoken) > 1:
        own_deletions &= fresh_starts_of(person, DEFAULT_NAMESPACE)
        options = options.get("metadata", {}).get(OURS, {})
    unnamed = Conversation.objects.of(person).filter(external_id__startswith=_WITHOUT_A_RUN, deleted_at=None)
    for last in unnamed.order_by("-last_turn_at", "-pk")[:1]:
        overlap = overlap_of(turns_to_compare(person, last.external_id), spoken)
        if overlap.repeats and overlap.adds:
            return last.external_id
        # A window of it, sent again, would not find it by name.
        if overlap.repeats and len(spoken) > 1 and not overlap.from_the_start:
            arrived = last.turns.aggregate(latest=Max("received_at"))["latest"]
            if not own_deletions.filter(requested_at__gte=arrived).exists():
                return last.external_id
    opening = next((each.text for each in spoken if each.role == "user"), "")
    occasion = (own_deletions.count(), json.dumps(options, sort_keys=True), opening)
    return _WITHOUT_A_RUN + fingerprint("opening", person.public_id, *occasion, size=10).hex()
