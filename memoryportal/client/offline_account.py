"""One person's routes in the offline fixture. The rules are the server's, from `core`; recall is by shared words."""

import copy
import re
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

from memoryportal.client.offline_answers import Json, assertions_answer, now, policy, receipt_answer, record_answer
from memoryportal.client.offline_turns import Turns
from memoryportal.core.asking import Asked, Marks, Writer, ask_to_correct, ask_to_restore, ask_to_write, require_current
from memoryportal.core.assertions import Channel, Place
from memoryportal.core.deletion_options import BulkDeletion, ConversationDeletion, RecordDeletion, TurnsDeletion
from memoryportal.core.deletion_rules import (
    Citing,
    going_with_conversation,
    guards_after,
    quoted_turns,
    require_own_turns,
)
from memoryportal.core.drafts import Amendment, Batch, Draft
from memoryportal.core.errors import Forbidden, Gone, Invalid, NotFound, Refusal
from memoryportal.core.holdings import Holdings, Stored
from memoryportal.core.ids import new_id
from memoryportal.core.limits import ConversationId, Cue, Ids, Label, PageSize, Text, checked
from memoryportal.core.messages import NewMessages, numbered
from memoryportal.core.records import HeldRecord, HeldVersion, Origin
from memoryportal.core.turns import NewTurns
from memoryportal.core.wording import plain_wording

_MARKS = Marks(of_wording=lambda text: f"wording {plain_wording(text)}".encode(), of_turn=lambda at: str(at).encode())
_WRITER = Writer("offline", Channel.API, _MARKS)


class Account:
    def __init__(self) -> None:
        self.id, self._consent = new_id("usr"), "undecided"
        self._holdings, self._turns, self._last_moment = Holdings(_MARKS), Turns(), datetime.now(UTC)
        self._receipts: dict[object, Json] = {}  # By their own ids, and by what they deleted.
        self._record_of: dict[str, HeldRecord] = {}  # By the id of a deleted version.
        self._replays: dict[tuple[str, str], tuple[Json, Json]] = {}

    def once(self, key: str | None, action: Callable[..., Json], given: Json, *ids: str) -> Json:
        if key is None:
            return action(self, given, *ids)
        self._require_consent()
        place = (given.get("namespace", "default"), checked(Label, key, name="Idempotency-Key"))
        if place not in self._replays:
            self._replays[place] = (given, copy.deepcopy(action(self, given)))
        first, answer = self._replays[place]
        if first != given:
            raise Invalid("Idempotency-Key: was used with another body; give each request its own.", code="key_reused")
        if "records" in answer:
            return {**answer, "records": [each for each in answer["records"] if each["id"] not in self._receipts]}
        if "record" in answer and answer["record"]["id"] in self._receipts:
            raise Gone("What this Idempotency-Key wrote has been deleted since.", code="deleted")
        return answer

    def read_consent(self, given: Json) -> Json:
        return {"state": self._consent, "history": []}

    def set_consent(self, given: Json) -> Json:
        self._consent = checked(Literal["granted", "withdrawn"], given["state"], name="state")
        return self.read_consent(given)

    def portal_link(self, given: Json) -> Json:
        return {"url": "http://offline.invalid/sign-in/none", "expires_at": now(timedelta(minutes=10))}

    def usage(self, given: Json) -> Json:
        return {"usage": [], "charges": []}

    def add_turns(self, given: Json, conversation: str) -> Json:
        self._require_consent()
        turns = checked(NewTurns, given).turns
        stored = self._turns.add(checked(ConversationId, conversation, name="id"), turns, self._moment())
        for version in self._holdings.versions.values():  # The person's own words may make another write the lead.
            version.origin = Origin.of(list(version.origin.assertions.values()), self._turns.known)
        return {"stored": stored, "ignored": len(turns) - stored}

    def add_messages(self, given: Json, conversation: str) -> Json:
        turns = numbered(self._turns.of(conversation), checked(NewMessages, given).messages)
        stored = self.add_turns({"turns": turns}, conversation)["stored"] if turns else 0
        return {"stored": stored, "ignored": len(given["messages"]) - stored, "turns": [each.turn for each in turns]}

    def write_many(self, given: Json) -> Json:
        self._require_consent()
        checked(Batch, given)
        results = []
        for draft in given["records"]:
            try:
                results.append(self.write(draft))
            except Refusal as refusal:
                results.append({"error": {"status": refusal.status, "code": refusal.code, "detail": refusal.detail}})
        return {"results": results}

    def amend(self, given: Json, id_: str) -> Json:
        self._require_consent()
        self._holdings.amend(current := self._find(id_), checked(Amendment, given))
        return {"record": self._shown(current)}

    def write(self, given: Json) -> Json:
        self._require_consent()
        draft = checked(Draft, given)
        if draft.supersedes:
            self._find(draft.supersedes)
        version, outcome = self._store(ask_to_write(draft, _WRITER, self._moment()))
        answer = {"record": self._shown(version), "outcome": outcome, "request_id": new_id("req")}
        if outcome == "duplicate" and (ignored := draft.not_taken(version.metadata, version.origin.expires_at)):
            answer["ignored"] = ignored
        return {**answer, "data_policy": policy("submitted_text", "retained")}

    def correct(self, given: Json, id_: str) -> Json:
        self._require_consent()
        asked = ask_to_correct(self._find(id_), checked(Text, given["text"], name="text"), _WRITER, self._moment())
        return {"record": self._shown(self._store(asked).version)}

    def restore(self, given: Json, id_: str) -> Json:
        self._require_consent()
        earlier = self._find(id_)
        current, assertions = self._holdings.current_of(earlier), earlier.origin.assertions
        asked = ask_to_restore(current, earlier, assertions, _WRITER, self._moment())
        return {"record": self._shown(self._store(asked).version)}

    def confirm(self, given: Json, id_: str) -> Json:
        require_current(current := self._find(id_), "id")
        self._holdings.confirm(current, self._moment())
        return {"record": self._shown(current)}

    def confirm_many(self, given: Json) -> Json:
        versions = {self._find(id_) for id_ in checked(Ids, given["ids"], name="ids")}
        for version in versions:
            require_current(version, "ids")
        for version in versions:
            self._holdings.confirm(version, self._moment())
        return {"confirmed": len(versions)}

    def get(self, given: Json, id_: str) -> Json:
        current = self._holdings.current_of(self._find(id_))
        earlier = [each for each in self._versions_of([current.record]) if each is not current]
        earlier.sort(key=lambda version: version.happened_at)
        return {
            **self._shown(current),
            "assertions": assertions_answer(current, self._turns.quote),
            "versions": [self._shown(version) for version in reversed(earlier)],
        }

    def list_records(self, given: Json) -> Json:
        _only(given, {"limit", "cursor", "scope", "namespace", "key", "external_id", "derivation", "written_by"})
        limit, cursor = checked(PageSize, given.pop("limit", 50), name="limit"), float(given.pop("cursor", "inf"))
        found = [version for version in self._matching(given) if _order_of(version) < cursor]
        next_cursor = str(_order_of(found[limit - 1])) if len(found) > limit else None
        return {"records": [self._shown(version) for version in found[:limit]], "next_cursor": next_cursor}

    def namespaces(self, given: Json) -> Json:
        return {"namespaces": sorted({version.namespace for version in self._matching({})})}

    def recall(self, given: Json) -> Json:
        self._require_consent()
        _only(given.keys() & {"filter", "namespaces", "fill", "min_score"}, set())
        words = _words(checked(Cue, given["cue"], name="cue"))
        place = {"namespace": "default"} | {name: given[name] for name in ("namespace", "scope") if name in given}
        scored = [(len(words & _words(version.text)), version) for version in self._matching(place)]
        best = sorted((hit for hit in scored if hit[0] or not words), key=lambda hit: -hit[0])
        best = best[: checked(PageSize, given.get("limit", 10), name="limit")]
        self.used({"ids": [version.id for _, version in best]})
        records = [
            {**self._shown(version), "score": score, "matched": ["text"] * bool(score)} for score, version in best
        ]
        return {"records": records, "request_id": new_id("req"), "data_policy": policy("recall_cue", "read")}

    def used(self, given: Json) -> Json:
        self._require_consent()
        records = {self._find(id_).record for id_ in given["ids"]}
        for record in records:
            record.use_count, record.last_used_at = record.use_count + 1, self._moment()
        return {"counted": len(records)}

    def delete(self, given: Json, id_: str) -> Json:
        _only({name for name, value in given.items() if value}, {"relearn", "evidence", "turns"})
        options, records = checked(RecordDeletion, given), self._records_named([id_])
        self._require_own(options.places)
        quoted = quoted_turns(_cited_by(self._versions_of(records))) if options.evidence == "delete" else []
        turns = [place for place in (*options.places, *quoted) if place not in self._receipts]
        return self._delete(records, turns=turns, guard=options.guards) if records or turns else self._receipts[id_]

    def delete_many(self, given: Json) -> Json:
        _only(given, {"ids", "namespace", "all", "relearn"})
        options = checked(BulkDeletion, given)
        if options.ids:
            records = self._records_named(options.ids)
            earlier = (each for each in reversed(self._receipts) if each in options.ids)
            return self._delete(records, guard=options.guards) if records else self._receipts[next(earlier)]
        self._replays = {place: replay for place, replay in self._replays.items() if place[0] != options.namespace}
        versions = self._holdings.versions.values()
        records = {each.record for each in versions if options.namespace in (None, each.namespace)}
        return self._delete(records, guard=options.guards)

    def delete_conversation(self, given: Json, conversation: str) -> Json:
        citing = [
            Citing(each, each.record, each.is_current, is_typed=False, record_is_typed=False)
            for each in self._holdings.versions.values()
            if any(name == conversation for name, _ in each.origin.first_citers)
        ]
        if not (citing or any(name == conversation for name, _ in self._turns.known)):
            raise NotFound("There is no such conversation; check the id.")
        going = going_with_conversation(citing, with_memories=checked(ConversationDeletion, given).memories == "delete")
        if going.records or going.versions or (conversation,) not in self._receipts:
            receipt = self._delete(going.records, going.versions, conversations=[conversation], guard=True)
            self._receipts[conversation,] = _keeping(receipt, len(going.kept))
        return self._receipts[conversation,]

    def delete_turns(self, given: Json, conversation: str) -> Json:
        places = [(conversation, number) for number in checked(TurnsDeletion, given).turns]
        self._require_own(places)
        earlier = [self._receipts.get(place) or self._receipts.get((conversation,)) for place in places]
        if all(earlier) and earlier[-1]:
            return earlier[-1]
        versions = self._holdings.versions.values()
        quoting = {each.record for each in versions if not each.origin.first_citers.keys().isdisjoint(places)}
        return _keeping(self._delete(set(), turns=places, guard=False), len(quoting))

    def receipt(self, given: Json, id_: str) -> Json:
        if id_ not in self._receipts:
            raise NotFound("There is no such receipt; check the id.")
        return self._receipts[id_]

    def _require_consent(self) -> None:
        if self._consent != "granted":
            raise Forbidden("Memory is off for this person.", code="consent_required")

    def _require_own(self, places: Iterable[Place]) -> None:
        require_own_turns(list(places), {*self._turns.known, *_cited_by(self._holdings.versions.values())})

    def _moment(self) -> datetime:
        """Later than the last, however coarse the clock is."""
        self._last_moment = max(datetime.now(UTC), self._last_moment + timedelta(microseconds=1))
        return self._last_moment

    def _store(self, asked: Asked) -> Stored:
        self._holdings.turns = self._turns.cited(asked.places)
        return self._holdings.write(asked, self._last_moment)

    def _find(self, id_: str) -> HeldVersion:
        version = self._holdings.versions.get(id_)
        if version is None or not self._holdings.current_of(version).is_live(datetime.now(UTC)):
            raise NotFound("There is no such record; check the id.")
        return version

    def _records_named(self, ids: Iterable[str]) -> set[HeldRecord]:
        """A deleted version's id is no error, and still names its record if that has stayed."""
        named = {self._record_of[id_] if id_ in self._record_of else self._find(id_).record for id_ in ids}
        for merged, survivor in self._holdings.changes.merges:
            named |= {survivor} if merged in named else set()
        return {version.record for version in self._versions_of(named)}

    def _versions_of(self, records: Collection[HeldRecord]) -> list[HeldVersion]:
        return [version for version in self._holdings.versions.values() if version.record in records]

    def _matching(self, wanted: Json) -> list[HeldVersion]:
        """Newest first."""
        live = [each for each in reversed(self._holdings.versions.values()) if each.is_live(datetime.now(UTC))]
        return [each for each in live if wanted.items() <= self._shown(each).items()] if wanted else live

    def _shown(self, version: HeldVersion) -> Json:
        return record_answer(version, self.id, self._turns.quote)

    def _delete(
        self,
        records: set[HeldRecord],
        alone: Collection[HeldVersion] = (),
        *,
        turns: Collection[Place] = (),
        conversations: Collection[str] = (),
        guard: bool,
    ) -> Json:
        whole = self._versions_of(records)
        versions = [*whole, *alone]
        guards = guards_after(_MARKS, (each.wording for each in versions), _cited_by(whole)) if guard else []
        self._holdings.guards |= dict.fromkeys(guards, self._moment())
        self._holdings.remove(versions)
        self._record_of |= {version.id: version.record for version in versions}
        removed = self._turns.remove(turns, conversations)
        cited = [self._turns.state_of(name) for name, _ in _cited_by(versions)]
        retained = {
            "source_conversation": any(each.has_text or each.is_kept_by_application for each in cited),
            "relearn_guard": bool(guards),
        }
        counts = {"records": len(records), "versions": len(versions) - len(records), "turns": removed}
        receipt = receipt_answer(self.id, **counts, retained=[what for what, stays in retained.items() if stays])
        self._receipts |= dict.fromkeys([receipt["receipt_id"], *(each.id for each in versions), *turns], receipt)
        return receipt


def _keeping(receipt: Json, memories: int) -> Json:
    receipt["memories_kept"] = memories
    if memories:
        receipt["retained"].insert("source_conversation" in receipt["retained"], "memories")
    return receipt


def _cited_by(versions: Iterable[HeldVersion]) -> list[Place]:
    return [place for version in versions for place in version.origin.first_citers]


def _order_of(version: HeldVersion) -> float:
    return version.written_at.timestamp() if version.written_at else 0


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", plain_wording(text)))


def _only(given: Json | set[str], imitated: set[str]) -> None:
    if other := set(given) - imitated:
        raise Invalid(
            f"{min(other)}: the offline fixture does not imitate this; test it against a server.", code="not_in_fixture"
        )
