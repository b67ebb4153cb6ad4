"""One person's deletions and receipts in the offline fixture. The rules are the server's, from `core`."""

from collections.abc import Callable
from datetime import datetime

from memoryportal.client.offline_answers import Json, Receipt, receipt_answer, require_imitated
from memoryportal.client.offline_facts import HeldFacts
from memoryportal.client.offline_replays import Replays
from memoryportal.client.offline_turns import Turns
from memoryportal.core.deletion_options import BulkDeletion, ConversationDeletion, RecordDeletion, TurnsDeletion
from memoryportal.core.deletion_plan import Target, taking
from memoryportal.core.deletion_requests import (
    RecordRequest,
    of_conversation,
    of_every_record,
    of_namespace,
    of_record,
    of_selection,
    of_turns,
)
from memoryportal.core.deletion_rules import twins_of
from memoryportal.core.errors import no_such_receipt
from memoryportal.core.holdings import Holdings
from memoryportal.core.limits import checked
from memoryportal.core.retained import Held, Places


class Deletions:
    def __init__(
        self, person_id: str, holdings: Holdings, turns: Turns, replays: Replays, moment: Callable[[], datetime]
    ) -> None:
        self._person_id, self._holdings, self._turns = person_id, holdings, turns
        self._replays, self._moment = replays, moment
        self._receipts: dict[str, Receipt] = {}
        self._facts = HeldFacts(holdings, turns)

    def delete(self, given: Json, id_: str) -> Json:
        require_imitated((name for name, value in given.items() if value), {"relearn", "evidence", "turns"})
        return self._delete(of_record(self._facts, RecordRequest.of(id_, checked(RecordDeletion, given))))

    def delete_many(self, given: Json) -> Json:
        require_imitated(given, {"ids", "namespace", "all", "relearn"})
        options = checked(BulkDeletion, given)
        if options.ids:
            return self._delete(of_selection(self._facts, options.ids, guard=options.guards))
        if options.namespace:
            return self._delete(of_namespace(self._facts, options.namespace, guard=options.guards))
        return self._delete(of_every_record(self._facts, guard=options.guards))

    def delete_conversation(self, given: Json, conversation: str) -> Json:
        with_memories = checked(ConversationDeletion, given).with_memories
        return self._delete(of_conversation(self._facts, conversation, with_memories=with_memories))

    def delete_turns(self, given: Json, conversation: str) -> Json:
        return self._delete(of_turns(self._facts, conversation, checked(TurnsDeletion, given).turns))

    def receipt(self, given: Json, id_: str) -> Json:
        if id_ not in self._receipts:
            raise no_such_receipt()
        return self._shown(self._receipts[id_])

    def _delete(self, target: Target | Receipt) -> Json:
        if isinstance(target, Receipt):
            return self._shown(target)
        holdings = self._holdings
        taken = taking(target, self._facts.going(target), holdings.marks, self._facts.turns)
        for mark in taken.guards:
            holdings.set_guard(mark, self._moment())
        if target.namespace:
            self._replays.drop_keys_of(target.namespace)
        going = {each.id: each.wording for each in taken.versions}
        twins = twins_of(going, {id_: each.wording for id_, each in holdings.versions.items()})
        of_kept = (id_ for id_, each in holdings.versions.items() if each.record.row in (target.kept or ()))
        receipt = Receipt(
            requested_at=self._moment(),
            records=len(taken.records),
            versions=taken.other_versions,
            turns=self._turns.remove(taken.turns, target.conversations),
            memories_kept=target.memories_kept,
            retained=taken.left,
            places=Places(cited=sorted(taken.sources_left), twins=twins, kept=taken.staying(of_kept)),
            guards=taken.guards,
        )
        self._receipts[receipt.id] = receipt
        self._facts.note(taken, receipt)
        holdings.remove([holdings.versions[id_] for id_ in going])
        return self._shown(receipt)

    def _shown(self, receipt: Receipt) -> Json:
        conversations = {name: self._turns.state_of(name) for name in receipt.places.cited}
        held = Held(conversations, self._turns.texts, self._holdings.versions)
        return receipt_answer(receipt, self._person_id, held.among(receipt.places), self._holdings.guards)
