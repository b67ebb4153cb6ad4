"""A record's own page: how one version was written, in order, and the earlier versions. Both come in pages."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from memoryportal.accounts.principal import Principal
from memoryportal.core.assertions import Act, Place
from memoryportal.core.records import UNDATED
from memoryportal.memories.history import History, ShownAssertion, Window
from memoryportal.memories.visibility import OwnRecord
from memoryportal.web.origins import Origin, origin_of

A_PAGE = 20
SOURCES_OF_AN_EARLIER_VERSION = 3  # Its own story has them all.


@dataclass(frozen=True)
class Entry:
    """An assertion; or with none, the confirmation."""

    at: datetime | None
    assertion: ShownAssertion | None = None
    origins: list[Origin] = field(default_factory=list)


@dataclass(frozen=True)
class Part:
    """One page of a list."""

    number: int
    total: int

    @classmethod
    def asked(cls, query: QueryDict, name: str, total: int = 0) -> "Part":
        given = query.get(name, "")
        return cls(max(int(given[:7]), 1) if given.isdecimal() else 1, total)

    @property
    def start(self) -> int:
        return (self.number - 1) * A_PAGE

    @property
    def previous(self) -> int:
        return self.number - 1

    @property
    def next(self) -> int:
        return self.number + 1 if self.start + A_PAGE < self.total else 0


def window_of(query: QueryDict) -> Window:
    """The next page's first assertion comes too, to tell on which of the two a confirmation belongs."""
    story, versions = Part.asked(query, "story").start, Part.asked(query, "versions").start
    return Window(
        assertions=slice(story, story + A_PAGE + 1),
        earlier=slice(versions, versions + A_PAGE),
        of_named="story" in query,
    )


def history_context(history: History, reader: Principal, query: QueryDict) -> dict[str, Any]:
    if not (told := history.named):
        return {}
    part = Part.asked(query, "story", told.assertion_count)
    story = _story(told, history.assertions, reader, part)
    has_more_to_tell = len(story) > 1 or told.source_count > 1 or part.previous or not told.is_current
    return {
        "told": told,
        "story": story if has_more_to_tell else [],
        "story_part": part,
        "earlier": [(version, _origins(version, reader)) for version in history.earlier],
        "earlier_part": Part.asked(query, "versions", history.earlier_count),
        "investigation": history.investigation,
    }


def _story(version: OwnRecord, assertions: list[ShownAssertion], reader: Principal, part: Part) -> list[Entry]:
    entries = [Entry(each.written_at, each, _origins_of_assertion(each, reader)) for each in assertions[:A_PAGE]]
    told: set[Place] = set()
    for position, (assertion, entry) in enumerate(zip(assertions, entries, strict=False), part.start):
        quotes = {(quote.conversation_id, quote.turn): quote for quote in assertion.evidence}
        # Its origin has been told under its own date, unless an earlier release restored it and kept no such entry.
        if position and assertion.act == Act.RESTORED:
            untold = [origin_of(assertion, quote, reader) for place, quote in quotes.items() if place not in told]
            entry.origins[:] = [Origin("restored", _("Made current again")), *untold]
        told.update(quotes)
    if at := version.confirmed_at:
        before = sum(_is_no_later(each, at) for each in assertions)
        if (before or not part.previous) and before <= A_PAGE:
            entries.insert(before, Entry(at))
    return entries


def _is_no_later(assertion: ShownAssertion, at: datetime) -> bool:
    return assertion.act != Act.ALSO_CITED and (assertion.written_at or UNDATED) <= at


def _origins_of_assertion(assertion: ShownAssertion, reader: Principal) -> list[Origin]:
    return [origin_of(assertion, quote, reader) for quote in assertion.evidence] or [origin_of(assertion, None, reader)]


def _origins(version: OwnRecord, reader: Principal) -> list[Origin]:
    return [origin_of(version, quote, reader) for quote in (version.evidence, *version.more_evidence)]
