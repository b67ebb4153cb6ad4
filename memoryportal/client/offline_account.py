"""One person's memories in the offline fixture: the main rules of a write, and recall by shared words."""

import copy
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from memoryportal.core.errors import Conflict, Forbidden, Gone, Invalid, NotFound
from memoryportal.core.ids import new_id
from memoryportal.core.limits import Cue, Data, Label, Metadata, PageSize, SourceType, Text, checked
from memoryportal.core.redaction import redacted
from memoryportal.core.wording import plain_wording

Json = dict[str, Any]
_OPTIONAL = ("key", "external_id", "data", "expires_at")
_IMITATED = {
    *_OPTIONAL,
    "text",
    "derivation",
    "evidence",
    "written_by",
    "scope",
    "namespace",
    "supersedes",
    "metadata",
    "source",
}


def now(later: timedelta = timedelta()) -> str:
    return f"{datetime.now(UTC) + later:%Y-%m-%dT%H:%M:%SZ}"


def policy(input_: str, private_memory: str, deletion: Json | None = None) -> Json:
    return {
        "version": "1",
        "input": input_,
        "private_memory": private_memory,
        "derived_representation": "not_created",
        "operational_record": "not_recorded",
        "aggregate_learning": "not_staged",
        "external_processors": [],
        "deletion": deletion,
    }


class Account:
    def __init__(self) -> None:
        self.id, self._consent = new_id("usr"), "undecided"
        self._records: list[list[Json]] = []  # Each is its versions, the current one last. The newest is last.
        self._turns: dict[tuple[str, int], Json] = {}
        self._guards: dict[object, int] = {}  # A wording or a turn, with the number of turns held at its deletion.
        self._receipts: dict[str, Json] = {}  # By their own ids, and by those of the versions that they deleted.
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
        if answer["record"]["id"] in self._receipts:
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
        turns, before = {(conversation, turn["turn"]): turn for turn in given["turns"]}, len(self._turns)
        if any(self._turns.get(place, turn)["text"] != turn["text"] for place, turn in turns.items()):
            raise Conflict("turns: that number already has other text.", code="turn_conflict")
        self._turns |= turns
        return {"stored": len(self._turns) - before, "ignored": len(turns) + before - len(self._turns)}

    def write(self, given: Json) -> Json:
        _only(given, _IMITATED)
        self._require_consent()
        new = self._version(given)
        place = {name: new[name] for name in ("scope", "namespace")}
        replaced = self._find(given["supersedes"]) if "supersedes" in given else None
        if "key" in given:
            replaced = next((each for each in self._matching({**place, "key": new["key"]})), None)
        named = replaced is not None or "key" in given
        for versions in ([replaced] if replaced else []) if named else self._matching(place):
            current = versions[-1]
            if plain_wording(current["text"]) == plain_wording(new["text"]) and (
                not named or current["data"] == new["data"]
            ):
                current["cites"] += [turn for turn in new["cites"] if turn not in current["cites"]]
                return self._written(versions, "duplicate")
        self._pass_guard(new)
        if replaced is None:
            self._records.append([{**new, "record_id": new["id"], "use_count": 0, "last_used_at": None}])
            return self._written(self._records[-1], "created")
        if replaced[-1]["pinned"] and new["derivation"] != "stated":
            raise Conflict("The person corrected or confirmed this record.", code="pinned")
        return self._written(self._replace(replaced, new, given.get("supersedes") or replaced[-1]["id"]), "superseded")

    def correct(self, given: Json, id_: str) -> Json:
        self._require_consent()
        versions = self._find(id_)
        kept = {name: versions[-1][name] for name in ("metadata", "external_id", "expires_at")}
        new = self._version({**given, **kept, "derivation": "stated", "source": {"type": "direct_user_input"}})
        self._pass_guard(new)
        self._replace(versions, {**new, "pinned": True}, id_)
        self._guards[plain_wording(versions[-2]["text"])] = len(self._turns)
        return {"record": self._shown(versions)}

    def confirm(self, given: Json, id_: str) -> Json:
        self._find(id_)[-1].update(confirmed_at=now(), pinned=True)
        return {"record": self._shown(self._find(id_))}

    def get(self, given: Json, id_: str) -> Json:
        versions = self._find(id_)
        return {
            **self._shown(versions),
            "versions": [self._shown(versions[:end]) for end in range(len(versions) - 1, 0, -1)],
        }

    def list_records(self, given: Json) -> Json:
        _only(given, {"limit", "cursor", "scope", "namespace", "key", "external_id", "derivation", "written_by"})
        limit, cursor = checked(PageSize, given.pop("limit", 50), name="limit"), given.pop("cursor", "inf")
        found = [versions for versions in self._matching(given) if versions[-1]["order"] < float(cursor)]
        next_cursor = str(found[limit - 1][-1]["order"]) if len(found) > limit else None
        return {"records": [self._shown(versions) for versions in found[:limit]], "next_cursor": next_cursor}

    def namespaces(self, given: Json) -> Json:
        return {"namespaces": sorted({versions[-1]["namespace"] for versions in self._matching({})})}

    def recall(self, given: Json) -> Json:
        self._require_consent()
        words = _words(checked(Cue, given["cue"], name="cue"))
        place = {"namespace": "default"} | {name: given[name] for name in ("namespace", "scope") if name in given}
        scored = [(len(words & _words(versions[-1]["text"])), versions) for versions in self._matching(place)]
        best = sorted((hit for hit in scored if hit[0] or not words), key=lambda hit: -hit[0])
        best = best[: checked(PageSize, given.get("limit", 10), name="limit")]
        self.used({"ids": [versions[-1]["id"] for _, versions in best]})
        records = [{**self._shown(versions), "score": score} for score, versions in best]
        return {"records": records, "request_id": new_id("req"), "data_policy": policy("recall_cue", "read")}

    def used(self, given: Json) -> Json:
        self._require_consent()
        named = {id(versions): versions[-1] for versions in map(self._find, given["ids"])}
        for current in named.values():
            current.update(use_count=current["use_count"] + 1, last_used_at=now())
        return {"counted": len(named)}

    def delete(self, given: Json, id_: str) -> Json:
        _only({name for name, value in given.items() if value not in (False, "keep")}, {"relearn"})
        return self._receipts.get(id_) or self._delete([self._find(id_)], guard=given.get("relearn") != "allow")

    def delete_many(self, given: Json) -> Json:
        _only(given, {"ids", "namespace", "all", "relearn"})
        if sum(bool(given.get(name)) for name in ("ids", "namespace", "all")) != 1:
            raise Invalid("body: give exactly one of ids, namespace and all: true.")
        if namespace := given.get("namespace"):
            self._replays = {place: replay for place, replay in self._replays.items() if place[0] != namespace}
            return self._delete(self._matching({"namespace": namespace}), guard=given.get("relearn") == "block")
        doomed = [self._find(id_) for id_ in given["ids"]] if "ids" in given else self._records
        return self._delete(doomed, guard=given.get("relearn") != "allow")

    def receipt(self, given: Json, id_: str) -> Json:
        if id_ not in self._receipts:
            raise NotFound("There is no such receipt; check the id.")
        return self._receipts[id_]

    def _require_consent(self) -> None:
        if self._consent != "granted":
            raise Forbidden("Memory is off for this person.", code="consent_required")

    def _find(self, id_: str) -> list[Json]:
        for versions in self._matching({}):
            if any(version["id"] == id_ for version in versions):
                return versions
        raise NotFound("There is no such record; check the id.")

    def _matching(self, wanted: Json) -> list[list[Json]]:
        def matches(current: Json) -> bool:
            is_live = not current["expires_at"] or datetime.fromisoformat(current["expires_at"]) > datetime.now(UTC)
            return is_live and all(current[name] == value for name, value in wanted.items())

        return [versions for versions in reversed(self._records) if matches(versions[-1])]

    def _version(self, given: Json) -> Json:
        evidence = given.get("evidence", [])
        checked(Data, given.get("data"), name="data")
        checked(SourceType, given.get("source", {"type": "model_inference"}).get("type"), name="source.type")
        if "key" in given and "supersedes" in given:
            raise Invalid("body: key and supersedes cannot both be given, so leave one out.")
        return {
            "id": new_id("mem"),
            "order": 1 + (self._records[-1][-1]["order"] if self._records else 0),
            "text": checked(Text, given["text"], name="text"),
            "derivation": checked(Literal["stated", "inferred", "unknown"], given["derivation"], name="derivation"),
            "cites": [
                (ref["conversation_id"], ref.get("turn"))
                for ref in ([evidence] if isinstance(evidence, dict) else evidence)
            ],
            "scope": given.get("scope", "user"),
            "namespace": given.get("namespace", "default"),
            "written_by": given.get("written_by", "offline"),
            "written_at": now(),
            "metadata": redacted(checked(Metadata, given.get("metadata", {}), name="metadata")),
            "source": {"id": None, **given["source"]} if "source" in given else None,
            "pinned": False,
            "confirmed_at": None,
            **{name: given.get(name) for name in _OPTIONAL},
        }

    def _pass_guard(self, new: Json) -> None:
        wording = plain_wording(new["text"])
        since = [self._guards[mark] for mark in (wording, *new["cites"]) if mark in self._guards]
        later = [self._turns[place] for place in list(self._turns)[max(since, default=0) :] if place in new["cites"]]
        said_again = new["derivation"] == "stated" and any(t["role"] == "user" and not t.get("reported") for t in later)
        if since and not said_again:
            raise Conflict("The person deleted or corrected this, so it is not learned again.", code="suppressed")
        self._guards.pop(wording, None)

    def _replace(self, versions: list[Json], new: Json, expected_id: str) -> list[Json]:
        if versions[-1]["id"] != expected_id:
            raise Conflict("That version has been replaced.", code="not_current")
        lasting = ("record_id", "scope", "namespace", "key", "use_count", "last_used_at")
        versions.append(new | {name: versions[-1][name] for name in lasting})
        self._records.sort(key=lambda each: each[-1]["order"])
        return versions

    def _delete(self, doomed: list[list[Json]], *, guard: bool) -> Json:
        versions = {version["id"]: version for each in doomed for version in each}
        count = len(self._records)
        self._records = [each for each in self._records if each[-1]["id"] not in versions]
        count -= len(self._records)
        for version in versions.values() if guard else []:
            turns = [place for place in version["cites"] if place[1] is not None]
            self._guards |= dict.fromkeys([plain_wording(version["text"]), *turns], len(self._turns))
        receipt: Json = {
            "receipt_id": new_id("del"),
            "requested_at": now(),
            "requested_by": self.id,
            "primary_deleted": count,
            "versions_deleted": len(versions) - count,
            "status": "complete",
            "gone_everywhere_by": now()[:10],
            "derived": [],
            "retained": ["relearn_guard"] if guard else [],
            "data_policy": policy(
                "none", "deleted", {"private_memory_removed": count > 0, "operational_history_retained": False}
            ),
        }
        self._receipts |= dict.fromkeys([receipt["receipt_id"], *versions], receipt)
        return receipt

    def _written(self, versions: list[Json], outcome: str) -> Json:
        return {
            "record": self._shown(versions),
            "outcome": outcome,
            "request_id": new_id("req"),
            "data_policy": policy("submitted_text", "retained"),
        }

    def _shown(self, versions: list[Json]) -> Json:
        current, quotes = versions[-1], [self._quote(*place) for place in versions[-1]["cites"]]
        return {name: value for name, value in current.items() if name not in ("order", "cites")} | {
            "visible_to": "you only" if current["scope"] == "user" else "everyone in your organisation",
            "source_user": self.id,
            "source_conversation": quotes[0]["conversation_id"] if quotes else None,
            "evidence": quotes[0] if quotes else None,
            "more_evidence": quotes[1:],
            "updated_from": {name: versions[-2][name] for name in ("id", "text", "written_at")}
            if versions[1:]
            else None,
        }

    def _quote(self, conversation: str, number: int) -> Json:
        turn = self._turns.get((conversation, number))
        return {
            "conversation_id": conversation,
            "turn": number,
            "state": "available" if turn else "not_held",
            "role": turn and turn["role"],
            "quote": turn and turn["text"][:500],
            "deep_link": turn and f"/conversations/{conversation}#turn-{number}",
        }


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", plain_wording(text)))


def _only(given: Json | set[str], imitated: set[str]) -> None:
    if other := set(given) - imitated:
        raise Invalid(
            f"{min(other)}: the offline fixture does not imitate this; test it against a server.", code="not_in_fixture"
        )
