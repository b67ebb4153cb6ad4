"""One person's writes and reads in the offline fixture. The rules are those in `core`; recall is by shared words."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Literal

from memoryportal.client.offline_answers import Json, assertions_answer, now, policy, record_answer, require_imitated
from memoryportal.client.offline_deletions import Deletions
from memoryportal.client.offline_replays import Replays
from memoryportal.client.offline_turns import Turns
from memoryportal.core.asking import Asked, Marks, Writer, ask_to_correct, ask_to_restore, ask_to_write
from memoryportal.core.assertions import Channel
from memoryportal.core.batches import write_each
from memoryportal.core.consent import Deed, why_memory_is_off
from memoryportal.core.drafts import DEFAULT_NAMESPACE, Amendment, Batch, Draft
from memoryportal.core.errors import Refusal
from memoryportal.core.holdings import Holdings, Stored
from memoryportal.core.ids import new_id
from memoryportal.core.limits import ConversationId, Cue, Ids, Label, PageSize, Text, checked
from memoryportal.core.messages import NewMessages, numbered
from memoryportal.core.records import HeldRecord, HeldVersion, Origin
from memoryportal.core.turns import NewTurns
from memoryportal.core.wording import plain_wording
from memoryportal.core.write_rules import Outcome, fields_ignored

_MARKS = Marks(of_wording=lambda text: f"wording {plain_wording(text)}".encode(), of_turn=lambda at: str(at).encode())
_PORTAL = "http://offline.invalid"
_WRITER = Writer("offline", Channel.API, _MARKS)


class Account:
    def __init__(self) -> None:
        self.id, self._consent = new_id("usr"), "undecided"
        self._holdings, self._turns, self._last_moment = Holdings(_MARKS), Turns(), datetime.now(UTC)
        self._replays = Replays()
        self.deletions = Deletions(self.id, self._holdings, self._turns, self._replays, self._moment)

    def read_consent(self, given: Json) -> Json:
        return {"state": self._consent, "history": []}

    def set_consent(self, given: Json) -> Json:
        self._consent = checked(Literal["granted", "withdrawn"], given["state"], name="state")
        return self.read_consent(given)

    def portal_link(self, given: Json) -> Json:
        return {"url": f"{_PORTAL}/sign-in/none", "expires_at": now(timedelta(minutes=10))}

    def usage(self, given: Json) -> Json:
        return {"usage": [], "charges": []}

    def add_turns(self, given: Json, conversation: str) -> Json:
        turns, name = checked(NewTurns, given).turns, checked(ConversationId, conversation, name="id")
        self._ask_consent(Deed.STORE_TURNS)
        stored = self._turns.add(name, turns, self._moment())
        for version in self._holdings.versions.values():  # The person's own words may make another write the lead.
            version.origin = Origin.of(list(version.origin.assertions.values()), self._turns.known)
        return {"stored": stored, "ignored": len(turns) - stored}

    def add_messages(self, given: Json, conversation: str) -> Json:
        messages = checked(NewMessages, given).messages
        self._ask_consent(Deed.STORE_TURNS)
        turns = numbered(self._turns.of(conversation), messages)
        stored = self.add_turns({"turns": turns}, conversation)["stored"] if turns else 0
        return {"stored": stored, "ignored": len(given["messages"]) - stored, "turns": [each.turn for each in turns]}

    def write_many(self, given: Json, key: str | None) -> Json:
        batch = checked(Batch, given)
        self._ask_consent(Deed.WRITE)
        results = write_each(batch, key, self._write)
        return {"results": [_as_error(each) if isinstance(each, Refusal) else each for each in results]}

    def amend(self, given: Json, id_: str) -> Json:
        amendment = checked(Amendment, given)
        self._ask_consent(Deed.AMEND)
        self._holdings.amend(current := self._find(id_), amendment)
        return {"record": self._shown(current)}

    def write(self, given: Json, key: str | None) -> Json:
        draft = checked(Draft, given)
        self._ask_consent(Deed.WRITE)
        return self._write(draft, key)

    def correct(self, given: Json, id_: str) -> Json:
        text = checked(Text, given["text"], name="text")
        self._ask_consent(Deed.CORRECT)
        asked = ask_to_correct(self._find(id_), text, _WRITER, self._moment())
        return {"record": self._shown(self._store(asked).version)}

    def restore(self, given: Json, id_: str) -> Json:
        self._ask_consent(Deed.RESTORE)
        earlier = self._find(id_)
        current, assertions = self._holdings.current_of(earlier), earlier.origin.assertions
        asked = ask_to_restore(current, earlier, assertions, _WRITER, self._moment())
        return {"record": self._shown(self._store(asked).version)}

    def confirm(self, given: Json, id_: str) -> Json:
        self._ask_consent(Deed.CONFIRM)
        return {"record": self._shown(self._holdings.confirm_one(id_, self._moment()))}

    def confirm_many(self, given: Json) -> Json:
        ids = checked(Ids, given["ids"], name="ids")
        self._ask_consent(Deed.CONFIRM)
        return {"confirmed": len(self._holdings.confirm(ids, self._moment()))}

    def get(self, given: Json, id_: str) -> Json:
        current = self._holdings.current_of(self._find(id_))
        earlier = [each for each in self._holdings.versions.values() if each.record is current.record]
        earlier.remove(current)
        earlier.sort(key=lambda version: version.happened_at)
        return {
            **self._shown(current),
            "assertions": assertions_answer(current, self._turns.quote),
            "versions": [self._shown(version) for version in reversed(earlier)],
        }

    def list_records(self, given: Json) -> Json:
        require_imitated(
            given, {"limit", "cursor", "scope", "namespace", "key", "external_id", "derivation", "written_by"}
        )
        limit, cursor = checked(PageSize, given.pop("limit", 50), name="limit"), float(given.pop("cursor", "inf"))
        found = [version for version in self._matching(given) if _order_of(version) < cursor]
        next_cursor = str(_order_of(found[limit - 1])) if len(found) > limit else None
        return {"records": [self._shown(version) for version in found[:limit]], "next_cursor": next_cursor}

    def namespaces(self, given: Json) -> Json:
        return {"namespaces": sorted({version.namespace for version in self._matching({})})}

    def recall(self, given: Json, key: str | None) -> Json:
        self._ask_consent(Deed.RECALL)
        require_imitated(given.keys() & {"filter", "namespaces", "fill", "min_score"}, set())
        asked = {"namespace": DEFAULT_NAMESPACE, "limit": 10} | given
        namespace = checked(Label, asked["namespace"], name="namespace")
        scores, request_id, _ = self._replays.once(namespace, key, asked, lambda: self._retrieve(asked))
        live = {version.record: version for version in self._matching({})}
        records = [
            {**self._shown(live[record]), "score": score, "matched": ["text"] * bool(score)}
            for record, score in scores.items()
            if record in live
        ]
        return {"records": records, "request_id": request_id, "data_policy": policy("recall_cue", "read")}

    def used(self, given: Json) -> Json:
        self._ask_consent(Deed.RECALL)
        records = {self._find(id_).record for id_ in checked(Ids, given["ids"], name="ids")}
        self._count_use(records)
        return {"counted": len(records)}

    def _write(self, draft: Draft, key: str | None) -> Json:
        def store() -> tuple[str, Outcome]:
            stored = self._store(ask_to_write(draft, _WRITER, self._moment()))
            return stored.version.id, stored.outcome

        fields = draft.model_dump(mode="json")
        (id_, outcome), request_id, is_replay = self._replays.once(draft.namespace, key, fields, store)
        version = self._holdings.written_before(id_, self._moment()) if is_replay else self._holdings.versions[id_]
        record = self._shown(version)
        answer = {"record": record, "outcome": outcome, "request_id": request_id}
        until = version.origin.expires_at
        if ignored := fields_ignored(draft, outcome, metadata=version.metadata, expires_at=until, data=record["data"]):
            answer["ignored"] = ignored
        return {**answer, "data_policy": policy("submitted_text", "retained")}

    def _retrieve(self, asked: Json) -> dict[HeldRecord, int]:
        """The scores of the best, in order."""
        words = _words(checked(Cue, asked["cue"], name="cue"))
        place: Json = {name: asked[name] for name in ("namespace", "scope") if name in asked}
        scored = [(version.record, len(words & _words(version.text))) for version in self._matching(place)]
        ranked = sorted((hit for hit in scored if hit[1] or not words), key=lambda hit: -hit[1])
        best = dict(ranked[: checked(PageSize, asked["limit"], name="limit")])
        self._count_use(best)
        return best

    def _count_use(self, records: Collection[HeldRecord]) -> None:
        for record in records:
            record.use_count, record.last_used_at = record.use_count + 1, self._moment()

    def _ask_consent(self, deed: Deed) -> None:
        if refusal := why_memory_is_off(deed, self._consent, "active", portal_url=lambda: _PORTAL):
            raise refusal

    def _moment(self) -> datetime:
        """Later than the last, however coarse the clock is."""
        self._last_moment = max(datetime.now(UTC), self._last_moment + timedelta(microseconds=1))
        return self._last_moment

    def _store(self, asked: Asked) -> Stored:
        self._holdings.turns = self._turns.cited(asked.new.places)
        return self._holdings.write(asked, self._last_moment)

    def _find(self, id_: str) -> HeldVersion:
        return self._holdings.require(id_, self._moment())

    def _matching(self, wanted: Json) -> list[HeldVersion]:
        """Newest first."""
        live = [each for each in reversed(self._holdings.versions.values()) if each.is_live(datetime.now(UTC))]
        return [each for each in live if wanted.items() <= self._shown(each).items()] if wanted else live

    def _shown(self, version: HeldVersion) -> Json:
        return record_answer(version, self.id, self._turns.quote)


def _as_error(refusal: Refusal) -> Json:
    return {"error": {"status": refusal.status, "code": refusal.code, "detail": refusal.detail}}


def _order_of(version: HeldVersion) -> float:
    return version.written_at.timestamp() if version.written_at else 0


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", plain_wording(text)))
