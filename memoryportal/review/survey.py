"""Reads all of a person's records, and applies today's rules to them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from django.utils import timezone

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.assertions import Derivation
from memoryportal.core.hints.flags import Flag, flags_of
from memoryportal.db.calls import ask_sql
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.read import Counts, count_own
from memoryportal.memories.visibility import OwnRecord, show_all_own, with_fetched_quotes
from memoryportal.review.picking import Candidate, Item, pick

NOT_MY_WORDS = "not_my_words"
_OF_ITS_TEXT, _OF_ITS_STANDING = attrgetter(*Candidate._fields[:-4]), attrgetter(*Candidate._fields[-4:-1])


@dataclass(frozen=True)
class Survey:
    items: list[Item]
    hints: Counter[str]  # How many records have each flag, and how many are not the person's words.
    flags: dict[str, Sequence[Flag]]  # By the id of each record's current version.

    @property
    def reasons(self) -> Counter[str]:
        return Counter(item.reason.value for item in self.items)


@dataclass(frozen=True)
class ShownItem:
    item: Item
    records: list[OwnRecord]


@dataclass(frozen=True)
class Review:
    counts: Counts
    items: list[ShownItem]

    @property
    def summary(self) -> dict[str, int]:
        counts = self.counts
        inferred = counts.by_derivation[Derivation.INFERRED]
        return {"total": counts.total, "shared": counts.shared, "inferred": inferred, "unconfirmed": counts.unconfirmed}


def get_review(principal: Principal, *, limit: int = 20, evidence_limit: int | None = None) -> Review:
    items = survey(principal).items[:limit]
    return Review(count_own(principal, RecordFilter()), show_items(principal, items, evidence_limit))


def survey(principal: Principal) -> Survey:
    return ask_for_survey(principal)()


def ask_for_survey(principal: Principal) -> Callable[[], Survey]:
    """Calling the result applies the rules, which needs no more of the database."""
    person, read = principal.person, _ask_for_candidates(principal)

    def surveyed() -> Survey:
        candidates, names = read(), [person.name, (person.subject or "").partition("@")[0]]
        items = pick(candidates, names=names, now=timezone.now())
        return Survey(items, _hints(candidates), {each.id: each.flags for each in candidates})

    return surveyed


def hints_among(principal: Principal, matching: RecordFilter) -> Counter[str]:
    among = list(matching.own(principal).values_list("pk", flat=True))
    return _hints(_ask_for_candidates(principal, among)())


def show_items(principal: Principal, items: Sequence[Item], evidence_limit: int | None) -> list[ShownItem]:
    """Less any that has just lost a record. It leaves the request's row in the access log."""
    keys = [record.key for item in items for record in item.records]
    shown = {each.id: each for each in with_fetched_quotes(principal, show_all_own(principal, keys, evidence_limit))}
    log_access(principal, Action.LIST, records=len(shown))
    return [ShownItem(item, [shown[id_] for id_ in item.ids]) for item in items if shown.keys() >= {*item.ids}]


def _ask_for_candidates(principal: Principal, among: list[int] | None = None) -> Callable[[], list[Candidate]]:
    """One that is replaced or deleted between the two reads is left out."""
    principal.require(Ability.READ)
    whose = principal.person.pk, timezone.now(), among
    texts, standing = ask_sql("review_texts", *whose), ask_sql("review_standing", *whose)

    def candidates() -> list[Candidate]:
        flagged = [(row, flags_of(row.text)) for row in texts()]
        rest = {row.key: _OF_ITS_STANDING(row) for row in standing()}
        return [
            Candidate._make((*_OF_ITS_TEXT(row), *rest[row.key], flags)) for row, flags in flagged if row.key in rest
        ]

    return candidates


def _hints(candidates: Sequence[Candidate]) -> Counter[str]:
    hints = Counter(flag.value for each in candidates for flag in each.flags)
    hints[NOT_MY_WORDS] = sum(each.rests_on_others for each in candidates)
    return hints
