"""The plan of a deletion: what goes, what stays, and whom to tell. A page shows it, and carrying_out.py follows it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import brought_by, cited_turns, held_turns, losing_text, losing_title
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.deletion_plan import Going as Going
from memoryportal.core.deletion_plan import Taking, taking
from memoryportal.core.deletion_plan import Target as Target
from memoryportal.core.records import Scope
from memoryportal.core.retained import Places, Retained
from memoryportal.db.calls import call_sql
from memoryportal.deletion.exposures import logs_holding
from memoryportal.deletion.models import DeletionKind, Store
from memoryportal.deletion.remains import still_held
from memoryportal.deletion.stores.kind import Loss
from memoryportal.deletion.stores.registry import PlannedStage, reach_of
from memoryportal.memories.appearances import Found, Wording, search_for
from memoryportal.memories.guard import marks_of
from memoryportal.memories.models import Version
from memoryportal.signing.fingerprints import fingerprint

# The person chose these one by one, perhaps for what they give away, so their words are searched for.
_PICKED = (DeletionKind.RECORD, DeletionKind.VERSION, DeletionKind.SELECTION)


class Loaded(NamedTuple):
    versions: list[Going]
    stores: list[Store]
    has_backups: bool
    was_exposed: bool


@dataclass(frozen=True)
class Plan(Taking):
    """What is taken, with where else it stands and whom to tell."""

    owner: Person
    at: datetime
    held_turns: list[TurnPlace]  # All whose text goes.
    found: Found
    places: Places
    stages: list[PlannedStage]
    retained: list[Retained]  # Apart from what `places` come to.

    @property
    def shared(self) -> int:
        """How many texts colleagues lose."""
        return sum(version.is_current and version.scope == Scope.ORG for version in self.versions)

    @property
    def alone(self) -> list[Going]:
        """The versions whose records stay."""
        return [version for version in self.versions if not version.is_whole]

    @property
    def cited_elsewhere(self) -> int:
        """How many of the records also rest on a conversation that stays."""
        return sum(any(name not in self.target.conversations for name, _ in each.cited) for each in self.records)

    @property
    def reverting(self) -> int:
        """How many records go back to an earlier version."""
        return len(self.target.returning)

    @property
    def without_return(self) -> int:
        """In an undoing, how many records go with versions that are not the import's, since none may return."""
        named = set(self.target.versions)
        return len({version.record_key for version in self.versions if version.key not in named})

    @property
    def conversations_held(self) -> int:
        return len({name for name, _ in self.held_turns})

    @property
    def conversations_going(self) -> int:
        return self.conversations_held if self.target.takes_every_conversation else len(self.target.conversations)

    @property
    def conversations_not_held(self) -> int:
        return self.conversations_going - self.conversations_held

    @property
    def stores_told(self) -> list[str]:
        return [stage.store for stage in self.stages if stage.is_remote]

    @property
    def seal(self) -> str:
        """A fingerprint of each thing that the person is shown, or of each count. What they name needs none."""
        by_record = defaultdict(list)
        for version in self.versions:
            by_record[version.record_key].append(version.id)
        shown = list(by_record.values()) if self.target.kind in _PICKED else [[each.id for each in self.versions]]
        if turns := sorted({*self.turns, *self.held_turns} - set(self.target.turns)):
            shown.append([f"{name}/{number}" for name, number in turns])
        if guarded := self.target.returning_guarded:
            shown.append([f"{guarded} guarded"])
        if unpinned := self.target.unpinned:
            shown.append([f"{len(unpinned)} unpinned"])
        return " ".join(fingerprint("shown", *part).hex()[:16] for part in shown)

    def is_within(self, seal: str) -> bool:
        return set(self.seal.split()) <= set(seal.split())


def records_of(versions: QuerySet[Version]) -> list[int]:
    return list(versions.filter(is_current=True).values_list("record", flat=True))


def make_plan(owner: Person, target: Target) -> Plan:
    """It changes nothing. To carry it out, hold the owner's lock from before it is made."""
    now, is_erasure = timezone.now(), target.kind == DeletionKind.ERASURE
    versions, stores, has_backups, was_exposed = load(owner, target)
    taken = taking(target, versions, marks_of(owner), partial(cited_turns, owner))
    with_text, takes_a_title = _words_going(owner, taken)

    wordings = [Wording(each.id, each.text, each.data_json, each.wording) for each in versions]
    found = search_for(owner, wordings, by_rare_words=target.kind in _PICKED)
    written = sorted(each.written_at for each in versions if each.written_at and (each.is_current or not each.is_whole))
    places = replace(_places(owner, taken, found), written=written[:1] + written[-1:])

    loss = Loss(
        now,
        has_text=bool(versions or with_text or is_erasure or takes_a_title),
        has_versions=bool(versions),
        has_vectors=any(version.has_vector for version in versions),
        has_conversation_parts=bool(taken.turns or with_text or target.conversations),
        has_external_ids=any(version.external_ids for version in versions),
        lacks_external_ids=any(version.may_have_copies_without_id for version in versions),
        has_backups=has_backups,
    )
    if was_exposed:
        talks = {name for name, _ in (*taken.cited, *with_text)}
        stores += logs_holding(owner, talks, {each.record_key for each in versions}, everything=is_erasure)
    stages, unreached = reach_of(stores, loss)
    retained = [*taken.left, Retained.OPERATIONAL_HISTORY, *unreached]
    if is_erasure:  # It keeps no conversation's id to look up later.
        retained += [Retained.SUBJECT_FINGERPRINT, *still_held(owner, [places])[0].after_erasure.retained]
    return Plan(
        owner=owner,
        target=target,
        at=now,
        versions=versions,
        turns=taken.turns,
        held_turns=with_text,
        guards=taken.guards,
        found=found,
        places=Places() if is_erasure else places,
        stages=stages,
        retained=retained,
    )


def load(owner: Person, target: Target) -> Loaded:
    keys = list(target.records), list(target.versions)
    (found,) = call_sql("deletion_load", owner.organisation_id, owner.pk, *keys, target.kind in _PICKED)
    versions = [
        Going(**row | {"wording": bytes.fromhex(row["wording"]), "cited": list(map(tuple, row["cited"]))})
        for row in found.versions
    ]
    return Loaded(versions, [Store(**row) for row in found.stores], found.has_backups, found.was_exposed)


def _places(owner: Person, taken: Taking, found: Found) -> Places:
    target, names = taken.target, taken.sources_left
    if target.import_id:  # The person has the file, so only what stays here is of interest.
        staying = (
            held_turns(owner).filter(conversation__external_id__any=names).exclude(brought_by(target.import_id)[0])
        )
        names = set(staying.values_list("conversation__external_id", flat=True).distinct())
    of_kept = (
        Version.objects.of(owner).filter(record__any=target.kept).values_list("public_id", flat=True)
        if target.kept
        else ()
    )
    kept = taken.staying(of_kept)
    return Places(sorted(names), found.searched_all, found.turns, found.versions, found.twins, found.titles, kept)


def _words_going(owner: Person, taken: Taking) -> tuple[list[TurnPlace], bool]:
    """The turns whose text goes, and whether a title goes without any."""
    target, place = taken.target, ("conversation__external_id", "number")
    if target.takes_every_conversation:
        return list(held_turns(owner).values_list(*place)), False
    going: dict[str, Any] = {
        "places": taken.turns,
        "conversations": target.conversations,
        "import_id": target.import_id,
    }
    if not any(going.values()):
        return [], False
    turns = list(losing_text(owner, **going).values_list(*place))
    return turns, not turns and losing_title(owner, **going).exclude(title=None).exists()
