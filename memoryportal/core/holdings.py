"""One person's records in memory. Every write is decided and made here, and a store then saves what has changed.

The server loads only the part that bears on the writes in hand. The offline fixture keeps all of it here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from memoryportal.core.asking import Asked, Marks, require_current
from memoryportal.core.assertions import CitedTurn, Place
from memoryportal.core.drafts import Amendment
from memoryportal.core.errors import NotFound, no_such_record
from memoryportal.core.idempotency import deleted_since
from memoryportal.core.records import HeldRecord, HeldVersion, Origin
from memoryportal.core.write_rules import Decision, Existing, Outcome, decide, history_to_keep, require_amendable


class Stored(NamedTuple):
    version: HeldVersion  # The one that now holds the text.
    outcome: Outcome


@dataclass
class Changes:
    versions: dict[HeldVersion, None] = field(default_factory=dict)  # Added or altered, in order.
    raised_guards: set[bytes] = field(default_factory=set)
    lifted_guards: set[bytes] = field(default_factory=set)
    new_expiries: list[HeldVersion] = field(default_factory=list)  # Also of their assertions that are not loaded.
    merges: list[tuple[HeldRecord, HeldRecord]] = field(default_factory=list)  # The first has joined the second.


class Holdings:
    def __init__(self, marks: Marks, *, may_share: bool = True, refused: Collection[str] = ()) -> None:
        self.marks, self.may_share, self.refused = marks, may_share, refused
        self.versions: dict[str, HeldVersion] = {}
        self.guards: dict[bytes, datetime] = {}
        self.turns: dict[Place, CitedTurn] = {}
        self.changes = Changes()
        self._by_wording: dict[bytes, list[HeldVersion]] = defaultdict(list)
        self._current: dict[HeldRecord, HeldVersion] = {}
        self._by_key: dict[tuple[str, str, str | None], HeldVersion] = {}

    def hold(self, version: HeldVersion) -> None:
        if version.id not in self.versions:
            self.versions[version.id] = version
            self._by_wording[version.wording].append(version)
        if version.is_current:
            self._current[version.record] = self._by_key[version.scope, version.namespace, version.key] = version

    def remove(self, versions: Iterable[HeldVersion]) -> None:
        for version in versions:
            self._by_wording[self.versions.pop(version.id).wording].remove(version)
            version.is_current = False
        for left in self.versions.values():
            left.replaces = left.replaces if left.replaces and left.replaces.id in self.versions else None

    def current_of(self, version: HeldVersion) -> HeldVersion:
        return self._current[version.record]

    def find(self, id_: str, now: datetime) -> HeldVersion | None:
        """An expired record is as one that has gone. A new version would keep its text alive as history."""
        version = self.versions.get(id_)
        return version if version and self.current_of(version).is_live(now) else None

    def require(self, id_: str, now: datetime) -> HeldVersion:
        if version := self.find(id_, now):
            return version
        raise no_such_record()

    def written_before(self, id_: str, now: datetime) -> HeldVersion:
        """What answers a write that is sent again under its idempotency key."""
        if version := self.find(id_, now):
            return version
        raise deleted_since()

    def write(self, asked: Asked, now: datetime) -> Stored:
        """A refusal changes nothing."""
        for version in (asked.new, *asked.earlier):
            version.origin = Origin.of(version.assertions_with_ids(), self.turns)
        existing = self._existing(asked, now)
        decision = decide(existing, asked)
        holder = decision.joins or self._add(decision, asked, existing)
        if decision.joins:
            self._join(decision, holder, asked.new, now)
        if displaced := decision.displaces:
            self._displace(displaced, holder)
            if decision.guards_displaced:
                self.set_guard(displaced.wording, now)
        if decision.lifts_guard and holder.wording in self.guards:
            self.set_guard(holder.wording, None)
        self._note(holder)
        return Stored(holder, decision.outcome)

    def bring_back(self, version: HeldVersion, now: datetime) -> None:
        """Its record has lost the current version."""
        self._settle_key(version, now)
        version.is_current = True
        self._note(version)

    def confirm(self, ids: Sequence[str], now: datetime, *, those_left: bool = False) -> list[HeldVersion]:
        """All or none. With `those_left`, for what a page has shown, any that has changed or gone is passed over."""
        found = {id_: self.find(id_, now) for id_ in ids}
        for position, id_ in enumerate(() if those_left else ids):
            if found[id_] is None:
                raise NotFound(f"ids.{position}: is no record of yours, so nothing was confirmed; leave it out.")
        versions = [each for each in found.values() if each and (each.is_current or not those_left)]
        return self._confirm(versions, "ids", now)

    def confirm_one(self, id_: str, now: datetime) -> HeldVersion:
        return self._confirm([self.require(id_, now)], "id", now)[0]

    def amend(self, version: HeldVersion, amendment: Amendment) -> None:
        """A new expiry is every assertion's, so that it holds whichever of them is removed later."""
        require_amendable(version, amendment)
        if amendment.metadata is not None:
            version.metadata = amendment.metadata
        if amendment.sets_expiry:
            origin, until = version.origin, amendment.expires_at
            origin.expires_at = until
            origin.assertions = {number: replace(each, expires_at=until) for number, each in origin.assertions.items()}
            self.changes.new_expiries.append(version)
        self._note(version)

    def set_guard(self, mark: bytes, since: datetime | None) -> None:
        """None lifts it."""
        raised, lifted = self.changes.raised_guards, self.changes.lifted_guards
        (raised if since else lifted).add(mark)
        (lifted if since else raised).discard(mark)
        if since:
            self.guards[mark] = since
        else:
            del self.guards[mark]

    def _confirm(self, versions: list[HeldVersion], field_name: str, now: datetime) -> list[HeldVersion]:
        for version in versions:
            require_current(version, field_name)
        for version in versions:
            version.confirm(now)
            self._note(version)
        return versions

    def _existing(self, asked: Asked, now: datetime) -> Existing:
        new = asked.new
        named = self.require(asked.named, now) if asked.named else self._live_holder_of_key(new, now)
        current, alike = named and self.current_of(named), self._by_wording[new.wording]
        twins = (
            each
            for each in alike
            if each.is_live(now) and each is not current and (each.scope, each.namespace) == (new.scope, new.namespace)
            if not (asked.keeps_twins and each.import_id == new.import_id)
        )
        in_history = (
            each
            for each in alike
            if current and each.record is current.record and not each.is_current
            if (each.event_time, each.happened_at) == (new.event_time, new.happened_at) and each.says_the_same_as(new)
        )
        found = named, current, next(twins, None), next(in_history, None)
        return Existing(self.may_share, self.refused, *found, self.guards, self.turns, self.marks, now)

    def _holder_of_key(self, new: HeldVersion) -> HeldVersion | None:
        holder = self._by_key.get((new.scope, new.namespace, new.key)) if new.key else None
        return holder if holder and holder.is_current and holder.key == new.key else None

    def _live_holder_of_key(self, new: HeldVersion, now: datetime) -> HeldVersion | None:
        holder = self._holder_of_key(new)
        return holder and self.find(holder.id, now)

    def _settle_key(self, claimant: HeldVersion, now: datetime) -> None:
        """One current version has a key. Its holder gives it up only if it has expired."""
        if holder := self._holder_of_key(claimant):
            if self.find(holder.id, now):
                claimant.key = None
            else:
                holder.key = None
                self._note(holder)

    def _join(self, decision: Decision, holder: HeldVersion, new: HeldVersion, now: datetime) -> None:
        for assertion in new.origin.assertions.values() if decision.asserts else ():
            holder.origin.add(assertion, self.turns)
        holder.external_ids += [id_ for id_ in new.external_ids if id_ not in holder.external_ids]
        holder.metadata = decision.metadata or holder.metadata
        if decision.confirms:
            holder.confirm(now)
        holder.pin_for(new.origin.assertions.values(), is_here=not new.import_id)

    def _add(self, decision: Decision, asked: Asked, existing: Existing) -> HeldVersion:
        new = asked.new
        new.is_current = decision.outcome != Outcome.HISTORY
        if current := existing.current:
            new.record = current.record
            new.take_place_of(current)
            new.replaces = None  # Any history that came with it is left out, since the record has its own.
            return new
        self._settle_key(new, existing.now)
        earlier = history_to_keep(existing, asked)
        for each in earlier:
            each.record = new.record
            each.take_place_of(new)
            self._note(each)
        for each in (*earlier, new):
            each.replaces = each.replaces if each.replaces and each.replaces.id in self.versions else None
        if earlier:
            new.record.id = earlier[0].id  # A record's lasting id is its first version's.
        return new

    def _displace(self, displaced: HeldVersion, holder: HeldVersion) -> None:
        displaced.is_current = False
        self._note(displaced)
        if not (holder.replaces or holder.replaces_row):
            holder.replaces = displaced
        if (merged := displaced.record) is not holder.record:
            holder.key = holder.key or displaced.key
            holder.record.absorb(merged)
            merged.joined = holder.record
            for version in self.versions.values():
                version.record = holder.record if version.record is merged else version.record
            self.changes.merges.append((merged, holder.record))

    def _note(self, version: HeldVersion) -> None:
        self.hold(version)
        self.changes.versions[version] = None
