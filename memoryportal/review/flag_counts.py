"""How many records have each flag, across an organisation, so that an admin can judge what to refuse."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.exceptions import AlreadyEnqueued

from memoryportal.accounts.models import Organisation
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.hints.flags import flags_of
from memoryportal.memories.models import Version, live
from memoryportal.review.models import FlagCounts

MOST_WHILE_WAITING = 5_000  # Records. With more, a job counts them,
FRESH_FOR = timedelta(hours=1)  # and its figures are shown for this long before it is asked again.
BATCH = 5_000


def flag_counts(principal: Principal) -> FlagCounts | None:
    """None until the first count of a large organisation is done."""
    principal.require(Ability.ADMINISTER)
    organisation = principal.organisation
    if not _records(organisation)[MOST_WHILE_WAITING:].exists():
        return count_flags(organisation.pk)
    kept = FlagCounts.objects.filter(organisation=organisation).first()
    if kept is None or timezone.now() - kept.made_at > FRESH_FOR:
        name = f"flags {organisation.pk}"
        with suppress(AlreadyEnqueued), transaction.atomic():
            count_flags.configure(queueing_lock=name, lock=name).defer(organisation_key=organisation.pk)
    return kept


@app.task(name="count_flags")
def count_flags(organisation_key: int) -> FlagCounts:
    organisation, counts, last = Organisation.objects.get(pk=organisation_key), Counter[str](), 0
    texts = _records(organisation).order_by("pk").values_list("pk", "text")
    while batch := list(texts.filter(pk__gt=last)[:BATCH]):
        counts.update(flag.value for _, text in batch for flag in flags_of(text))
        last = batch[-1][0]
    found = {"made_at": timezone.now(), "counts": counts}
    return FlagCounts.objects.update_or_create(organisation=organisation, defaults=found)[0]


def _records(organisation: Organisation) -> QuerySet[Version]:
    return Version.objects.within(organisation).filter(live())
