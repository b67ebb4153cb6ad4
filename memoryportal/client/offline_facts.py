"""Looks up in memory what core/deletion_requests.py asks about one person. It decides nothing."""

from collections.abc import Collection, Sequence
from itertools import count

from memoryportal.client.offline_answers import Receipt
from memoryportal.client.offline_turns import Turns
from memoryportal.core.assertions import CitedTurn, Place, TurnPlace
from memoryportal.core.deletion_plan import Going, Taking, Target
from memoryportal.core.deletion_requests import Deleted, Named
from memoryportal.core.deletion_rules import Citing
from memoryportal.core.holdings import Holdings
from memoryportal.core.records import HeldRecord, HeldVersion


class HeldFacts:
    def __init__(self, holdings: Holdings, turns: Turns) -> None:
        self._versions, self._turns, self._keys = holdings.versions, turns, count(1)
        self._of_version: dict[str, tuple[Receipt, HeldRecord]] = {}
        self._of_place: dict[object, Receipt] = {}  # By a turn's place, or a conversation's id.

    def note(self, taken: Taking, receipt: Receipt) -> None:
        """Before the versions are removed."""
        self._of_version |= {each.id: (receipt, self._versions[each.id].record) for each in taken.versions}
        self._of_place |= dict.fromkeys([*taken.turns, *taken.target.conversations], receipt)

    def going(self, target: Target) -> list[Going]:
        going = []
        for each in self._versions.values():
            key, record, is_current = self._named(each)
            if (is_whole := record in target.records) or key in target.versions:
                going.append(
                    Going(key, each.id, record, each.record.id, is_whole, is_current, each.wording, each.places)
                )
        return going

    def held(self, ids: Sequence[str]) -> dict[str, Named]:
        return {id_: self._named(self._versions[id_]) for id_ in ids if id_ in self._versions}

    def deleted(self, ids: Sequence[str]) -> dict[str, Deleted[Receipt]]:
        found, here = {}, self.records()
        for id_ in self._of_version.keys() & ids:
            receipt, record = self._of_version[id_]
            key = self._key(record.survivor)
            found[id_] = Deleted(receipt, key if key in here else None, receipt.places.cited)
        return found

    def records(self, namespace: str | None = None) -> set[int]:
        return {self._key(each.record) for each in self._versions.values() if namespace in (None, each.namespace)}

    def has_conversation(self, name: str) -> bool:
        return name in self._of_place or bool(self._turns.of(name))

    def citing(self, conversation: str, numbers: Collection[int] = ()) -> list[Citing[int, int]]:
        """Only the portal's pages make a typed version, and the fixture has none."""
        return [
            Citing(*self._named(each), is_typed=False, record_is_typed=False)
            for each in self._versions.values()
            if any(name == conversation and (not numbers or number in numbers) for name, number in each.places)
        ]

    def turns(self, places: Sequence[Place]) -> dict[Place, CitedTurn]:
        return self._turns.cited(places)

    def held_or_cited(self, places: Sequence[TurnPlace]) -> set[Place]:
        return {*self._turns.known, *(place for each in self._versions.values() for place in each.places)}

    def receipts_of(self, turns: Sequence[TurnPlace], conversations: Collection[str]) -> list[Receipt]:
        return [self._of_place[each] for each in (*turns, *conversations) if each in self._of_place]

    def _named(self, version: HeldVersion) -> Named:
        return Named(self._key(version), self._key(version.record), version.is_current)

    def _key(self, held: HeldVersion | HeldRecord) -> int:
        held.row = held.row or next(self._keys)
        return held.row
