"""Whether a text speaks of a time that has passed. It does no I/O."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import date, timedelta

from memoryportal.core.hints.lexicon import Found, lexicon, words_in

# For how many days after it was written "tomorrow" or "next month" can still lie ahead.
_DAYS_AHEAD = {"days": 2, "weeks": 14, "months": 62, "seasons": 190}


def has_passed(text: str, *, written_on: date, today: date) -> bool:
    """A date counts only beside a word that looks ahead, since a birthday or "moved in May" does not go stale."""
    words = words_in(text)
    found = lexicon("times", "months").find(words)
    ends = [written_on + timedelta(days=_DAYS_AHEAD[each.label]) for each in found if each.label in _DAYS_AHEAD]
    if any(each.label == "ahead" for each in found):
        ends += [day for each in found if each.label.isdecimal() for day in _dates(words, each, written_on)]
    return bool(ends) and max(ends) < today


def _dates(words: list[str], month: Found, written_on: date) -> Iterator[date]:
    """The last day that the month's name can mean. "May" with no number beside it is more often a verb."""
    beside = [word.rstrip("stndrh") for word in words[max(month.start - 2, 0) : month.end + 2]]
    numbers = [int(word) for word in beside if word.isdecimal() and len(word) <= 4]
    if not numbers and words[month.start] == "may":
        return
    number = int(month.label)
    year = next((each for each in numbers if 1900 < each < 3000), written_on.year + (number < written_on.month))
    last = monthrange(year, number)[1]
    named = date(year, number, next((each for each in numbers if 1 <= each <= last), last))
    if named >= written_on:
        yield named
