"""What each request to delete comes to: a target, or the receipt of the same done earlier. A store gives the facts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

from memoryportal.core.assertions import Place, TurnPlace, Turns
from memoryportal.core.deletion_options import GUARDS, NAMESPACE_GUARDS, WITH_CITED_TURNS, RecordDeletion
from memoryportal.core.deletion_plan import DeletionKind, Target
from memoryportal.core.deletion_rules import Citing, going_with_conversation, not_yet_deleted
from memoryportal.core.errors import Conflict, NotFound, no_such_conversation, no_such_record


class _Dated(Protocol):
    @property
    def requested_at(self) -> Any: ...


Receipt = TypeVar("Receipt", bound=_Dated)


class Named(NamedTuple):
    key: int
    record_key: int
    is_current: bool


class Deleted(NamedTuple, Generic[Receipt]):
    receipt: Receipt
    record_key: int | None  # If its record is still here.
    cited: Collection[str]  # The conversations that its receipt names.
    was_own: bool = True  # Not a colleague's, that an admin deleted.


class Meant(NamedTuple, Generic[Receipt]):
    version: Named | Deleted[Receipt]
    records: list[int]  # The one that a deletion by this id takes, if any.


class Facts(Protocol[Receipt]):
    """About one person."""

    def held(self, ids: Sequence[str]) -> Mapping[str, Named]: ...
    def deleted(self, ids: Sequence[str]) -> Mapping[str, Deleted[Receipt]]: ...
    def records(self, namespace: str | None = None) -> Collection[int]: ...
    def has_conversation(self, name: str) -> bool: ...
    def citing(self, conversation: str, numbers: Collection[int] = ()) -> Collection[Citing[int, int]]: ...
    def turns(self, places: Sequence[Place]) -> Turns: ...
    def held_or_cited(self, places: Sequence[TurnPlace]) -> Collection[object]: ...
    def receipts_of(self, turns: Sequence[TurnPlace], conversations: Collection[str]) -> Iterable[Receipt]: ...


@dataclass(frozen=True)
class RecordRequest:
    version_id: str
    guard: bool = GUARDS
    only_this_version: bool = False
    with_cited_turns: bool = WITH_CITED_TURNS
    turns: Sequence[TurnPlace] = ()  # Other places where its words stand,
    others: Sequence[str] = ()  # and other records.

    @classmethod
    def of(cls, version_id: str, options: RecordDeletion) -> Self:
        return cls(version_id, options.guards, options.only_this_version, options.evidence == "delete", options.places)


def of_record(facts: Facts[Receipt], asked: RecordRequest) -> Target | Receipt:
    if (meant := _meant_by(facts, [asked.version_id]).get(asked.version_id)) is None:
        raise no_such_record()
    version, records = meant
    if isinstance(version, Named):
        if asked.only_this_version and version.is_current:
            detail = "only_this_version: this version is the current one; name an earlier one, or delete the record."
            raise Conflict(detail, code="already_current")
        return _with_extras(facts, asked, [version.key] if asked.only_this_version else [], records)
    rest = _with_extras(facts, asked, [], [] if asked.only_this_version else records)
    kind, cited = rest.kind if rest.records else DeletionKind.TURNS, version.cited if version.was_own else ()
    target = replace(rest, kind=kind, cited_earlier=cited)
    return _unless_done(target, [version.receipt, *_receipts_of(facts, asked.turns)])


def of_live_record(key: int) -> Target:
    """As `of_record` with no options, for a caller that has found and locked it already."""
    return _target(RecordRequest(""), [], [key])


def of_selection(facts: Facts[Receipt], ids: Sequence[str], *, guard: bool | None) -> Target | Receipt:
    records, earlier = _records_named(facts, ids)
    return _unless_done(Target(DeletionKind.SELECTION, records=records, guard=_guards(guard)), earlier)


def of_namespace(facts: Facts[Receipt], name: str, *, guard: bool | None) -> Target:
    guard = _guards(guard, NAMESPACE_GUARDS)
    return Target(DeletionKind.NAMESPACE, records=facts.records(name), guard=guard, namespace=name)


def of_every_record(facts: Facts[Receipt], *, guard: bool | None) -> Target:
    return Target(DeletionKind.EVERYTHING, records=facts.records(), guard=_guards(guard))


def of_matches(records: Collection[int], *, guard: bool | None) -> Target:
    return Target(DeletionKind.MATCHES, records=records, guard=_guards(guard))


def of_conversation(facts: Facts[Receipt], name: str, *, with_memories: bool) -> Target | Receipt:
    citing = facts.citing(name)
    if not (citing or facts.has_conversation(name)):
        raise no_such_conversation()
    going = going_with_conversation(citing, with_memories=with_memories)
    target = Target(DeletionKind.CONVERSATION, going.records, going.versions, [name], guard=GUARDS, kept=going.kept)
    return _unless_done(target, facts.receipts_of([], [name]))


def of_turns(facts: Facts[Receipt], name: str, numbers: Sequence[int]) -> Target | Receipt:
    places = [(name, number) for number in numbers]
    turns, kept = _turns_left(facts, places), {each.record for each in facts.citing(name, numbers)}
    return _unless_done(Target(DeletionKind.TURNS, turns=turns, kept=kept), _receipts_of(facts, places))


def _guards(asked: bool | None, default: bool = GUARDS) -> bool:
    return default if asked is None else asked


def _unless_done(target: Target, earlier: Iterable[Receipt]) -> Target | Receipt:
    """A request with nothing left to take is answered with the newest of the receipts that took it, if there is one."""
    if target.records or target.versions or target.turns:
        return target
    return max(earlier, key=lambda receipt: receipt.requested_at, default=target)


def _receipts_of(facts: Facts[Receipt], places: Sequence[TurnPlace]) -> Iterable[Receipt]:
    """Those under which they went, alone or with their conversation."""
    return facts.receipts_of(places, {name for name, _ in places})


def _with_extras(facts: Facts[Receipt], asked: RecordRequest, alone: list[int], whole: list[int]) -> Target:
    others = _records_named(facts, asked.others)[0] if asked.others else set()
    return _target(asked, alone, whole, others, _turns_left(facts, asked.turns) if asked.turns else [])


def _target(
    asked: RecordRequest,
    alone: list[int],
    whole: list[int],
    others: Collection[int] = (),
    turns: Sequence[TurnPlace] = (),
) -> Target:
    return Target(
        DeletionKind.VERSION if alone else DeletionKind.RECORD,
        records={*([] if alone else whole), *others},
        versions=alone,
        turns=turns,
        with_turns_of=whole if asked.with_cited_turns else (),
        guard=asked.guard,
    )


def _meant_by(facts: Facts[Receipt], ids: Sequence[str]) -> dict[str, Meant[Receipt]]:
    """A first version's id is also its record's, so a deleted version still names a record that has stayed."""
    versions: dict[str, Named | Deleted[Receipt]] = dict(facts.held(ids))
    if missing := [id_ for id_ in ids if id_ not in versions]:
        versions |= facts.deleted(missing)
    return {id_: Meant(each, [each.record_key] if each.record_key else []) for id_, each in versions.items()}


def _records_named(facts: Facts[Receipt], ids: Sequence[str]) -> tuple[set[int], list[Receipt]]:
    """The records that are left, and the receipts of the named versions that are not."""
    own = {
        id_: each
        for id_, each in _meant_by(facts, ids).items()
        if isinstance(each.version, Named) or each.version.was_own
    }
    for position, id_ in enumerate(ids):
        if id_ not in own:
            raise NotFound(f"ids.{position}: is no record of yours, so nothing was deleted; leave it out.")
    receipts = [version.receipt for version, _ in own.values() if isinstance(version, Deleted)]
    return {key for each in own.values() for key in each.records}, receipts


def _turns_left(facts: Facts[Receipt], places: Sequence[TurnPlace]) -> list[TurnPlace]:
    own = facts.held_or_cited(places)
    for position, place in enumerate(places):
        if place not in own:
            raise NotFound(f"turns.{position}: is no turn of yours, so nothing was deleted; leave it out.")
    return not_yet_deleted(places, facts.turns(places))
