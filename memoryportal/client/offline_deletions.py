"""One person's deletions and receipts in the offline fixture. The rules are the server's, from `core`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime

from memoryportal.client.offline_answers import Json, Receipt, receipt_answer, require_imitated
from memoryportal.client.offline_replays import Replays
from memoryportal.client.offline_turns import Turns
from memoryportal.core.assertions import Place, TurnPlace
from memoryportal.core.deletion_options import GUARDS, BulkDeletion, ConversationDeletion, RecordDeletion, TurnsDeletion
from memoryportal.core.deletion_rules import (
    Citing,
    answer_to_repeat,
    going_with_conversation,
    going_with_turns,
    guards_after,
    not_yet_deleted,
    quoted_turns,
    records_named,
    require_own_conversation,
    require_own_turns,
)
from memoryportal.core.errors import NotFound
from memoryportal.core.holdings import Holdings
from memoryportal.core.limits import checked
from memoryportal.core.records import HeldRecord, HeldVersion
from memoryportal.core.retained import Held, Places, left_by_deletion


class Deletions:
    def __init__(
        self, person_id: str, holdings: Holdings, turns: Turns, replays: Replays, moment: Callable[[], datetime]
    ) -> None:
        self._person_id, self._holdings, self._turns = person_id, holdings, turns
        self._replays, self._moment = replays, moment
        self._receipts: dict[str, Receipt] = {}
        self._of_version: dict[str, Receipt] = {}
        self._of_turn: dict[Place, Receipt] = {}
        self._of_conversation: dict[str, Receipt] = {}
        self._record_of: dict[str, HeldRecord] = {}  # By the id of a deleted version.

    def delete(self, given: Json, id_: str) -> Json:
        require_imitated((name for name, value in given.items() if value), {"relearn", "evidence", "turns"})
        options, records = checked(RecordDeletion, given), self._records_named([id_])
        self._require_own(options.places)
        quoted = quoted_turns(_cited_by(self._versions_of(records))) if options.evidence == "delete" else []
        turns = self._not_yet_deleted([*options.places, *quoted])
        earlier = self._of_version.get(id_)
        if receipt := answer_to_repeat([records, turns], [earlier, *self._receipts_of_turns(options.places)]):
            return self._shown(receipt)
        return self._delete(records, turns=turns, guard=options.guards, cited=earlier.places.cited if earlier else ())

    def delete_many(self, given: Json) -> Json:
        require_imitated(given, {"ids", "namespace", "all", "relearn"})
        options = checked(BulkDeletion, given)
        if options.ids:
            records = self._records_named(options.ids)
            receipt = answer_to_repeat([records], map(self._of_version.get, options.ids))
            return self._shown(receipt) if receipt else self._delete(records, guard=options.guards)
        if options.namespace:
            self._replays.drop_keys_of(options.namespace)
        versions = self._holdings.versions.values()
        records = {each.record for each in versions if options.namespace in (None, each.namespace)}
        return self._delete(records, guard=options.guards)

    def delete_conversation(self, given: Json, conversation: str) -> Json:
        citing = self._citing(lambda place: place[0] == conversation)
        earlier = self._of_conversation.get(conversation)
        require_own_conversation(is_known=bool(earlier or self._turns.of(conversation)), citing=citing)
        going = going_with_conversation(citing, with_memories=checked(ConversationDeletion, given).memories == "delete")
        if receipt := answer_to_repeat([going.records, going.versions], [earlier]):
            return self._shown(receipt)
        return self._delete(
            going.records, going.versions, conversations=[conversation], guard=GUARDS, memories_kept=len(going.kept)
        )

    def delete_turns(self, given: Json, conversation: str) -> Json:
        places = [(conversation, number) for number in checked(TurnsDeletion, given).turns]
        self._require_own(places)
        turns = self._not_yet_deleted(places)
        if receipt := answer_to_repeat([turns], self._receipts_of_turns(places)):
            return self._shown(receipt)
        going = going_with_turns(self._citing(set(places).__contains__))
        return self._delete(set(), turns=turns, guard=False, memories_kept=len(going.kept))

    def receipt(self, given: Json, id_: str) -> Json:
        if id_ not in self._receipts:
            raise NotFound("There is no such receipt; check the id.")
        return self._shown(self._receipts[id_])

    def _citing(self, is_meant: Callable[[Place], bool]) -> list[Citing[HeldVersion, HeldRecord]]:
        """Only the portal's pages make a typed version, and the fixture has none."""
        versions = (each for each in self._holdings.versions.values() if any(map(is_meant, each.places)))
        return [Citing(each, each.record, each.is_current, is_typed=False, record_is_typed=False) for each in versions]

    def _require_own(self, places: Sequence[Place]) -> None:
        require_own_turns(places, {*self._turns.known, *_cited_by(self._holdings.versions.values())})

    def _not_yet_deleted(self, places: Sequence[TurnPlace]) -> list[TurnPlace]:
        return not_yet_deleted(places, self._turns.cited(places))

    def _receipts_of_turns(self, places: Sequence[TurnPlace]) -> list[Receipt | None]:
        return [*map(self._of_turn.get, places), *(self._of_conversation.get(name) for name, _ in places)]

    def _records_named(self, ids: Sequence[str]) -> set[HeldRecord]:
        held = {id_: version.record for id_, version in self._holdings.versions.items()}
        for merged, survivor in self._holdings.changes.merges:
            self._record_of |= {id_: survivor for id_, record in self._record_of.items() if record is merged}
        here = set(held.values())
        return records_named(ids, held, {id_: each if each in here else None for id_, each in self._record_of.items()})

    def _versions_of(self, records: Collection[HeldRecord]) -> list[HeldVersion]:
        return [version for version in self._holdings.versions.values() if version.record in records]

    def _delete(
        self,
        records: set[HeldRecord],
        alone: Collection[HeldVersion] = (),
        *,
        turns: Collection[TurnPlace] = (),
        conversations: Collection[str] = (),
        guard: bool,
        memories_kept: int | None = None,
        cited: Collection[str] = (),
    ) -> Json:
        holdings, whole = self._holdings, self._versions_of(records)
        versions = [*whole, *alone]
        wordings = {each.wording for each in versions}
        guards = guards_after(holdings.marks, wordings, _cited_by(whole)) if guard else []
        holdings.guards |= dict.fromkeys(guards, self._moment())
        holdings.remove(versions)
        turns_removed = self._turns.remove(turns, conversations)
        receipt = Receipt(
            requested_at=self._moment(),
            records=len(records),
            versions=len(versions) - len(records),
            turns=turns_removed,
            memories_kept=memories_kept,
            retained=left_by_deletion(memories_kept=memories_kept, guards=guards),
            places=Places(
                cited=sorted({*cited, *(name for name, _ in _cited_by(versions))}),
                twins=[each.id for each in holdings.versions.values() if each.wording in wordings],
            ),
        )
        self._receipts[receipt.id] = receipt
        self._record_of |= {each.id: each.record for each in versions}
        self._of_version |= {each.id: receipt for each in versions}
        self._of_turn |= dict.fromkeys(turns, receipt)
        self._of_conversation |= dict.fromkeys(conversations, receipt)
        return self._shown(receipt)

    def _shown(self, receipt: Receipt) -> Json:
        conversations = {name: self._turns.state_of(name) for name in receipt.places.cited}
        held = Held(conversations, self._turns.texts, self._holdings.versions)
        return receipt_answer(receipt, self._person_id, held.among(receipt.places))


def _cited_by(versions: Iterable[HeldVersion]) -> list[Place]:
    return [place for version in versions for place in version.places]
