"""The figures above a statement: what it answers at a glance, and how many records each filter would show."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryportal.accounts.access_log import LastVisits, last_visits
from memoryportal.accounts.consent import is_memory_on
from memoryportal.accounts.principal import Principal
from memoryportal.core.assertions import Derivation
from memoryportal.core.hints.flags import Flag
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.read import Counts, count_colleagues, count_own
from memoryportal.review.overview import Overview, ask_for_overview
from memoryportal.review.survey import NOT_MY_WORDS, hints_among
from memoryportal.web.listing import Listing

FLAG_NAMES = {
    Flag.SECRET: gettext_lazy("May be a password or code"),
    Flag.HEALTH: gettext_lazy("May be about health"),
    Flag.MONEY: gettext_lazy("May be about money"),
    Flag.RELIGION: gettext_lazy("May be about religion"),
    Flag.POLITICS: gettext_lazy("May be about politics"),
    Flag.SEXUALITY: gettext_lazy("May be about sexuality"),
    Flag.LEGAL: gettext_lazy("May be a legal matter"),
}


class Chip(NamedTuple):
    label: str
    records: int
    address: str
    is_chosen: bool


@dataclass
class Glance:
    principal: Principal
    listing: Listing
    _overview: Callable[[], Overview] | None = None

    @cached_property
    def memory_is_on(self) -> bool:
        return is_memory_on(self.principal.person)

    @cached_property
    def visits(self) -> LastVisits:
        """When the person last came is not for staff to see here."""
        visits = last_visits(self.principal)
        return visits._replace(own=None) if self.principal.impersonation else visits

    @cached_property
    def counts(self) -> Counts:
        """Of all the person's own records."""
        return count_own(self.principal, RecordFilter(), since=self.visits.own)

    @cached_property
    def overview(self) -> Overview:
        return (self._overview or ask_for_overview(self.principal, self.counts))()

    def ask_ahead(self) -> None:
        """In a batched block, the database then reads what the overview needs before whatever is asked next."""
        self._overview = ask_for_overview(self.principal, self.counts)

    @cached_property
    def total(self) -> int:
        """How many records the listing has, on all its pages."""
        matching = self.listing.matching
        if not (self.listing.is_narrowed or self.listing.is_shared):
            return self.counts.total
        return count_own(self.principal, matching).total + self.listing.is_shared * count_colleagues(
            self.principal, matching
        )

    @property
    def namespaces(self) -> list[str]:
        """The fullest first."""
        return [name for name, _size in Counter(dict(sorted(self.counts.by_namespace.items()))).most_common(100)]

    @cached_property
    def chips(self) -> list[Chip]:
        """The counts are of what the search finds. A filter that would show nothing is left out."""
        listing, counts, hints = self.listing, self.counts, self.overview.hints
        if listing.is_searched:
            counts = count_own(self.principal, listing.searched, since=self.visits.own)
            hints = hints_among(self.principal, listing.searched)
        sizes = {
            ("since", _exactly(self.visits.own)): counts.newer,
            ("scope", "org"): counts.shared,
            ("not_my_words", "true"): hints[NOT_MY_WORDS],
            ("confirmed", "false"): counts.unconfirmed,
            **{("flag", flag.value): hints[flag] for flag in Flag},
            **{("origin", each.value): counts.by_derivation[each] for each in Derivation},
        }
        joint = "&" if "?" in listing.unfiltered else "?"
        return [Chip(_("All"), counts.total, listing.unfiltered, not listing.filters)] + [
            Chip(filter_label(*key), size, f"{listing.unfiltered}{joint}{urlencode([key])}", is_chosen)
            for key, size in sizes.items()
            if (is_chosen := listing.filters.get(key[0]) == key[1]) or size
        ]

    @property
    def new_address(self) -> str:
        return f"/?{urlencode({'since': _exactly(self.visits.own)})}"


def filter_label(name: str, value: str) -> str:
    if name == "flag":
        return str(FLAG_NAMES[Flag(value)])
    if name == "since":
        return _("New")
    labels = {
        ("scope", "org"): _("Shared"),
        ("not_my_words", "true"): _("Not my words"),
        ("confirmed", "false"): _("Unchecked"),
        ("origin", "stated"): _("Said or typed"),
        ("origin", "inferred"): _("Inferred"),
        ("origin", "unknown"): _("Origin not recorded"),
    }
    return labels.get((name, value), f"{name}={value}")


def _exactly(moment: datetime | None) -> str:
    return moment.isoformat().replace("+00:00", "Z") if moment else ""
