"""The review's counts for the top of a statement. They are kept until anything that they rest on changes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from django.db import transaction
from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.exceptions import AlreadyEnqueued

from memoryportal.accounts.models import Person, Status
from memoryportal.accounts.principal import Principal
from memoryportal.core.hints.flags import Flag
from memoryportal.db.calls import ask_sql, call_sql
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.read import Counts, count_own
from memoryportal.review.models import CheckUp, Tally
from memoryportal.review.survey import Survey, ask_for_survey, survey

MOST_WHILE_WAITING = 1_000  # Records. With more, the page shows the last counts and a job makes new ones.


@dataclass(frozen=True)
class Overview:
    reasons: Counter[str]  # How many items the review has of each,
    hints: Counter[str]  # and how many records have each flag, confirmed or not.
    is_resumable: bool
    as_of: datetime | None = None  # Set if something has changed since these were counted.
    flags: Mapping[str, Sequence[Flag]] = field(default_factory=dict)  # A survey's, if one was just made.

    @property
    def worth_a_look(self) -> int:
        return self.reasons.total()


def ask_for_overview(principal: Principal, counts: Counts) -> Callable[[], Overview]:
    """`counts` are of all the person's records. Call the result once: it makes the survey, if one is due."""
    if not counts.total:
        return partial(Overview, Counter(), Counter(), is_resumable=False)
    (kept,) = call_sql("review_kept", principal.person.pk, principal.person.public_id)
    stamp = _stamp(counts, kept.last_activity)
    if kept.stamp != stamp and (kept.stamp is None or counts.total <= MOST_WHILE_WAITING):
        surveyed = ask_for_survey(principal)

        def anew() -> Overview:
            _keep(principal.person, stamp, found := surveyed())
            return Overview(found.reasons, found.hints, kept.is_resumable, flags=found.flags)

        return anew
    if kept.stamp != stamp:
        job = count_again.configure(queueing_lock=f"tally {principal.person.pk}")
        with suppress(AlreadyEnqueued), transaction.atomic():
            job.defer(person_key=principal.person.pk)
    reasons, hints = map(Counter[str], kept.counts)
    return partial(Overview, reasons, hints, kept.is_resumable, None if kept.stamp == stamp else kept.made_at)


def survey_and_keep(principal: Principal) -> Survey:
    """The stamp is taken first, so that a change during the survey leaves it out of date."""
    (kept,) = call_sql("review_kept", principal.person.pk, principal.person.public_id)
    stamp = _stamp(count_own(principal, RecordFilter()), kept.last_activity)
    _keep(principal.person, stamp, found := survey(principal))
    return found


@app.task(name="count_review_again")
def count_again(person_key: int) -> None:
    for person in Person.objects.filter(pk=person_key, status=Status.ACTIVE):
        survey_and_keep(Principal.server(person))


def forget_reviews(person: Person) -> None:
    Tally.objects.of(person).delete()
    CheckUp.objects.of(person).delete()


def _stamp(counts: Counts, last_activity: str) -> str:
    """The hour is in it, since time makes records stale and an upgrade brings other rules."""
    return f"{counts.total} {counts.unconfirmed} {counts.checksum} {last_activity} {timezone.now():%F %H}"


def _keep(person: Person, stamp: str, found: Survey) -> None:
    counts = [dict(found.reasons), dict(found.hints)]
    ask_sql("review_keep", person.organisation_id, person.pk, stamp, timezone.now(), counts)
