"""Each route as a description of a request. The sync and the async client both send these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack
from urllib.parse import quote
from uuid import uuid4

from pydantic import BaseModel
from pydantic_core import to_json

from memoryportal.client import models

A = TypeVar("A", bound=BaseModel)
Json = Mapping[str, Any]
Messages = str | Sequence[Json | BaseModel]  # A text alone is one message of the person's.
KeepOrDelete = Literal["keep", "delete"]
Relearn = Literal["block", "allow"]
Scope = Literal["user", "org"]


@dataclass(frozen=True)
class Call(Generic[A]):
    method: str
    path: str
    answer: type[A]
    fields: Json = field(default_factory=dict)  # The query or the body.
    idempotency_key: str | None = None
    repeatable: bool = True  # Whether it may be sent again when it is not known to have failed.
    evidence_limit: int | None = None
    sends_none: bool = False  # Otherwise a field that is None is left out.

    @property
    def query(self) -> Json:
        """What goes in the address, whatever the method."""
        return {} if self.evidence_limit is None else {"evidence_limit": self.evidence_limit}


class WriteFields(TypedDict, total=False):
    evidence: Json | Sequence[Json] | None
    written_by: str | None
    scope: Scope | None
    namespace: str | None
    key: str | None
    supersedes: str | None
    external_id: str | None
    event_time: datetime | None
    expires_at: datetime | None
    metadata: Json | None
    data: Any
    source: Json | None


class Amendment(TypedDict, total=False):
    metadata: Json
    expires_at: datetime | None


class Occasion(TypedDict, total=False):
    conversation_id: str | None
    turn: int | None


class RecallFields(Occasion, total=False):
    namespace: str | None
    namespaces: Sequence[str] | None
    filter: Json | None
    fill: bool | None
    min_score: float | None
    scope: Scope | None
    limit: int | None
    event_time: datetime | None
    metadata: Json | None  # It filters nothing.


class Paging(TypedDict, total=False):
    limit: int | None
    cursor: str | None


class Filters(Paging, total=False):
    scope: Scope | None
    namespace: str | None
    key: str | None
    external_id: str | None
    derivation: str | None
    written_by: str | None
    conversation_id: str | None
    q: str | None
    confirmed: bool | None
    flag: str | None
    not_my_words: bool | None
    since: datetime | None
    filter: Json | None
    evidence_limit: int | None


def mint_token(
    subject: str,
    *,
    name: str | None = None,
    email: str | None = None,
    ttl_seconds: int | None = None,
    create: bool = True,
) -> Call[models.UserToken]:
    return Call(
        "POST",
        "/tokens",
        models.UserToken,
        {
            "subject": subject,
            "name": name,
            "email": email,
            "ttl_seconds": ttl_seconds,
            "create": None if create else False,
        },
    )


def portal_link(next: str | None = None) -> Call[models.Link]:
    return Call("POST", "/portal-links", models.Link, {"next": next})


def consent() -> Call[models.Consent]:
    return Call("GET", "/consent", models.Consent)


def set_consent(
    state: Literal["granted", "withdrawn"], *, processors: Sequence[str] | None = None
) -> Call[models.Consent]:
    return Call("POST", "/consent", models.Consent, {"state": state, "processors": processors})


def add_turns(conversation_id: str, turns: Sequence[Json], *, title: str | None = None) -> Call[models.TurnsStored]:
    """Turns with no numbers of their own are taken for messages, as by `add_messages`."""
    if turns and not any(isinstance(each, Mapping) and each.keys() & {"turn", "text"} for each in turns):
        return add_messages(conversation_id, turns, title=title)
    return Call(
        "POST", f"/conversations/{_part(conversation_id)}/turns", models.TurnsStored, {"turns": turns, "title": title}
    )


def add_messages(conversation_id: str, messages: Messages, *, title: str | None = None) -> Call[models.TurnsStored]:
    """As OpenAI's API has them: the whole history, or only what is new. System prompts are not kept."""
    body = {"messages": _listed(messages), "title": title}
    return Call("POST", f"/conversations/{_part(conversation_id)}/messages", models.TurnsStored, body)


def learn(conversation_id: str, messages: Messages | None, namespace: str | None) -> Call[models.Learning]:
    body = {"messages": None if messages is None else _listed(messages), "namespace": namespace}
    return Call("POST", f"/conversations/{_part(conversation_id)}/learn", models.Learning, body)


def learning(id: str) -> Call[models.Learning]:
    return Call("GET", f"/learnings/{_part(id)}", models.Learning)


def turns(conversation_id: str, **paging: Unpack[Paging]) -> Call[models.Page[models.Turn]]:
    return Call("GET", f"/conversations/{_part(conversation_id)}", models.Page[models.Turn], paging)


def write(
    text: str,
    *,
    derivation: Literal["stated", "inferred", "unknown"],
    idempotency_key: str | None = None,
    evidence_limit: int | None = None,
    **fields: Unpack[WriteFields],
) -> Call[models.Written]:
    body = {"text": text, "derivation": derivation, **fields}
    return Call("POST", "/memory", models.Written, body, _key(idempotency_key), evidence_limit=evidence_limit)


def write_many(
    records: Sequence[Json], *, idempotency_key: str | None = None, evidence_limit: int | None = None
) -> Call[models.BatchWritten]:
    """Up to 100, each with the fields of `write`. One that is refused has an `error`, and does not stop the others."""
    key = _key(idempotency_key)
    return Call("POST", "/memory/batch", models.BatchWritten, {"records": records}, key, evidence_limit=evidence_limit)


def amend(id: str, *, evidence_limit: int | None = None, **fields: Unpack[Amendment]) -> Call[models.Changed]:
    """`metadata` replaces the old. `expires_at=None` makes it last."""
    path = f"/memory/{_part(id)}/amend"
    return Call("POST", path, models.Changed, fields, evidence_limit=evidence_limit, sends_none=True)


def recall(
    cue: str, *, idempotency_key: str | None = None, evidence_limit: int | None = None, **fields: Unpack[RecallFields]
) -> Call[models.Recalled]:
    """`metadata` is not a filter. To narrow by records' metadata, give `filter={"metadata.topic": "travel"}`."""
    body = {"cue": cue, **fields}
    return Call("POST", "/recall", models.Recalled, body, _key(idempotency_key), evidence_limit=evidence_limit)


def rank(cue: str, *, namespaces: Sequence[str] | None = None) -> Call[models.Ranked]:
    """The scores that a recall would give the person's private records. None counts as retrieved."""
    return Call("POST", "/memory/rank", models.Ranked, {"cue": cue, "namespaces": namespaces})


def used(ids: Sequence[str], **occasion: Unpack[Occasion]) -> Call[models.Counted]:
    return Call("POST", "/memory/used", models.Counted, {"ids": ids, **occasion}, repeatable=False)


def records(**filters: Unpack[Filters]) -> Call[models.Page[models.Record]]:
    as_text = filters.get("filter") and to_json(filters["filter"]).decode()
    return Call("GET", "/memory", models.Page[models.Record], {**filters, "filter": as_text or None})


def namespaces() -> Call[models.Namespaces]:
    return Call("GET", "/namespaces", models.Namespaces)


def get(id: str, *, evidence_limit: int | None = None) -> Call[models.Record]:
    return Call("GET", f"/memory/{_part(id)}", models.Record, evidence_limit=evidence_limit)


def appearances(id: str) -> Call[models.Appearances]:
    return Call("GET", f"/memory/{_part(id)}/appearances", models.Appearances)


def correct(id: str, text: str, *, evidence_limit: int | None = None) -> Call[models.Changed]:
    path = f"/memory/{_part(id)}/correct"
    return Call("POST", path, models.Changed, {"text": text}, repeatable=False, evidence_limit=evidence_limit)


def confirm(id: str, *, evidence_limit: int | None = None) -> Call[models.Changed]:
    return Call("POST", f"/memory/{_part(id)}/confirm", models.Changed, evidence_limit=evidence_limit)


def confirm_many(ids: Sequence[str]) -> Call[models.Confirmed]:
    return Call("POST", "/memory/confirm", models.Confirmed, {"ids": ids})


def review(*, limit: int | None = None, evidence_limit: int | None = None) -> Call[models.Review]:
    return Call("GET", "/review", models.Review, {"limit": limit, "evidence_limit": evidence_limit})


def restore(id: str, *, evidence_limit: int | None = None) -> Call[models.Changed]:
    return Call("POST", f"/memory/{_part(id)}/restore", models.Changed, repeatable=False, evidence_limit=evidence_limit)


def delete(
    id: str,
    *,
    relearn: Relearn | None = None,
    evidence: KeepOrDelete | None = None,
    only_this_version: bool = False,
    turns: Sequence[Json | models.TurnRef] | None = None,
) -> Call[models.Receipt]:
    """`turns` go under the same receipt. They can be those that `appearances` found."""
    named = turns and [
        each.model_dump(include={"conversation_id", "turn"}) if isinstance(each, BaseModel) else each for each in turns
    ]
    options = {"relearn": relearn, "evidence": evidence, "only_this_version": only_this_version, "turns": named or None}
    return Call("POST", f"/memory/{_part(id)}/delete", models.Receipt, options)


def delete_many(
    *,
    ids: Sequence[str] | None = None,
    namespace: str | None = None,
    import_id: str | None = None,
    all: bool = False,
    conversations: KeepOrDelete | None = None,
    relearn: Relearn | None = None,
) -> Call[models.Receipt]:
    what = {
        "ids": ids,
        "namespace": namespace,
        "import_id": import_id,
        "all": all,
        "conversations": conversations,
        "relearn": relearn,
    }
    return Call("POST", "/memory/delete", models.Receipt, what, repeatable=ids is not None)


def delete_conversation(conversation_id: str, *, memories: KeepOrDelete | None = None) -> Call[models.Receipt]:
    return Call("POST", f"/conversations/{_part(conversation_id)}/delete", models.Receipt, {"memories": memories})


def delete_turns(conversation_id: str, turns: Sequence[int]) -> Call[models.Receipt]:
    return Call("POST", f"/conversations/{_part(conversation_id)}/turns/delete", models.Receipt, {"turns": turns})


def receipt(id: str) -> Call[models.Receipt]:
    return Call("GET", f"/receipts/{_part(id)}", models.Receipt)


def receipts(**paging: Unpack[Paging]) -> Call[models.Page[models.Receipt]]:
    return Call("GET", "/receipts", models.Page[models.Receipt], paging)


def operations(**paging: Unpack[Paging]) -> Call[models.Page[models.Event]]:
    return Call("GET", "/operations", models.Page[models.Event], paging)


def access_log(**paging: Unpack[Paging]) -> Call[models.Page[models.Visit]]:
    return Call("GET", "/access-log", models.Page[models.Visit], paging)


def usage(*, since: date | None = None, until: date | None = None) -> Call[models.Usage]:
    return Call("GET", "/usage", models.Usage, {"from": since, "to": until})


def capabilities() -> Call[models.Capabilities]:
    return Call("GET", "/capabilities", models.Capabilities)


def export(format: str) -> Call[models.Answer]:
    """The clients stream its answer to a file."""
    return Call("GET", "/export", models.Answer, {"format": format})


def _listed(messages: Messages) -> Sequence[Json | BaseModel]:
    return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages


def _key(given: str | None) -> str:
    return uuid4().hex if given is None else given


def _part(id_: str) -> str:
    """An id must stay one part of the path: `..`, a slash or nothing at all would reach another route."""
    return quote(id_, safe="") if id_.strip(".") and "/" not in id_ else "%20"
