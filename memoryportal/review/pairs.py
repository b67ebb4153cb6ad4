"""Finds records that say nearly the same, or the same thing with another value or a "not". It does no I/O.

Each text is compared with a few others only, those that last used two of its rarest words or its topic, so the time
is linear.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, combinations, filterfalse, repeat, takewhile
from typing import NamedTuple

import Stemmer

from memoryportal.core.hints.lexicon import Found, lexicon, plain_words, words_in

LONGEST_TEXT = 400  # A longer one is no single fact, and only its beginning is compared.
_RAREST, _TEXTS_A_KEY = 4, 3
_SHORT, _RARE = 2, 4  # One shared word is followed up in a text of so few stems, or if so few texts have it.
_NAME = re.compile(r"[A-ZÀ-Þ](?<=[^.!?] .)\w+")
_NO_STEMS = frozenset[str]()
_FIRST_WORD = re.compile(r"\W*(\w+)")
_MOST_STEMS_ON_A_TOPIC = 13  # Two longer texts touch on many things.
# How two texts on a topic of the word lists can disagree. On any other topic, it is by naming another word of its list.
_YES_OR_NO = {"meat", "partner", "car", "study", "siblings"}  # By any denial.
# By a short denial, or a number.
_SEVERAL = {"meat", "partner", "study", "pets", "children", "siblings", "alcohol", "smoking"}
_ONE_VALUE = {"home", "employer", "age", "birthday", "name", "manager", "car"}  # By what follows the topic's words.
_ONE_WAY = {"answers", "zone", "waking", "bedtime", "hours", "commute", "household"}  # By any other word.


class Pair(NamedTuple):
    strength: float  # It only orders the pairs.
    first: int  # Places in the list of texts; the first is the lower.
    second: int
    disagree: bool


class _Reading(NamedTuple):
    words: Sequence[str]  # Without the person's name.
    stems: frozenset[str]
    values: frozenset[str]  # Those of the stems that are names, numbers or times.
    numbers: frozenset[str]
    last: Sequence[str]  # The last stem, if there is one. A short fact is mostly about that.
    is_negated: bool
    tells_of_a_change: bool
    is_a_choice: bool
    topics: dict[str, "_Topic"]


class _Topic(NamedTuple):
    subject: frozenset[str]  # What stands before it, as in "her sister lives in".
    said: str
    rest: frozenset[str]
    is_denied: bool
    ends_the_text: bool


def find_pairs(texts: Sequence[str], names: Collection[str]) -> list[Pair]:
    """The strongest first. `names` are the person's own, which are no likeness between two texts."""
    own_names = {word for name in names for word in words_in(name)} | _usual_subjects(texts)
    readings = _read([text[:LONGEST_TEXT] for text in texts], own_names)
    pairs = (
        Pair(strength, first, second, disagree)
        for first, second in _neighbours(readings)
        for strength, disagree in [_compare(readings[first], readings[second])]
        if strength
    )
    return sorted(pairs, key=lambda pair: (-pair.strength, pair.first, pair.second))


def words_not_in(text: str, other: str) -> set[str]:
    """The words by which a text differs from its partner, as `words_in` spells them."""
    stem_of = _stems_of({*words_in(text), *words_in(other)})
    theirs = {stem_of[word] for word in words_in(other)}
    return {word for word in words_in(text) if stem_of[word] not in theirs} - plain_words("stop")


def _usual_subjects(texts: Sequence[str]) -> set[str]:
    """An assistant may call the person by a name that we were never told. It opens many texts, as a verb does too."""
    openings = Counter(found[1] for text in texts if (found := _FIRST_WORD.match(text)))
    usual = [word for word, times in openings.items() if times >= max(len(texts) / 4, 8)]
    return {word for each in usual for word in words_in(each) if not lexicon("topics").find([word, "in"])}


def _read(texts: Sequence[str], own_names: set[str]) -> list[_Reading]:
    negations, changing, choosing, spelt_out = map(plain_words, ("negations", "changing", "choosing", "numbers"))
    words_of_each = [words_in(text) for text in texts]
    names_in_each = [words_in(" ".join(found)) if found else found for found in map(_NAME.findall, texts)]
    vocabulary = set[str]().union(*words_of_each, *names_in_each)
    with_digits = set(filterfalse(str.isalpha, vocabulary))
    numerals = {word for word in with_digits if word[0].isdecimal()} | (vocabulary & spelt_out)
    numeric = with_digits | numerals
    stem_of = _stems_of(vocabulary.difference(own_names, plain_words("stop"), negations, plain_words("liking")))

    def stems(words: Iterable[str]) -> frozenset[str]:
        return frozenset(filter(None, map(stem_of.get, words)))

    def topic(words: list[str], found: Found) -> _Topic:
        before, after = words[: found.start], words[found.end :]
        is_denied = found.label.startswith("no_") == negations.isdisjoint(before)
        return _Topic(stems(before), " ".join(words[found.start : found.end]), stems(after), is_denied, not after)

    def reading(words: list[str], names: list[str]) -> _Reading:
        in_order = list(filter(None, map(stem_of.get, words)))
        numbers = values = _NO_STEMS
        if names or not numeric.isdisjoint(words):
            numbers = stems(numerals.intersection(words))
            values = stems([*names, *with_digits.intersection(words)]) | numbers
        return _Reading(
            words=words if own_names.isdisjoint(words) else [word for word in words if word not in own_names],
            stems=frozenset(in_order),
            values=values,
            numbers=numbers,
            last=in_order[-1:],
            is_negated=not negations.isdisjoint(words),
            tells_of_a_change=not changing.isdisjoint(words),
            is_a_choice=not choosing.isdisjoint(words),
            topics={
                found.label.removeprefix("no_"): topic(words, found) for found in lexicon("topics").find(words)[::-1]
            },
        )

    return list(map(reading, words_of_each, names_in_each))


def _stems_of(words: set[str]) -> dict[str, str]:
    latin = [word for word in words if word < "\u0600" and word.isalpha()]
    stem_of = {
        # These endings are what German and Spanish change, and the English stemmer leaves.
        word: stem[:-2] if stem.endswith("en", 3) else stem[:3] + stem[3:].rstrip("aeost")
        for word, stem in zip(latin, Stemmer.Stemmer("english", 0).stemWords(latin), strict=True)
    }
    arabic = Stemmer.Stemmer("arabic", 0).stemWord
    return stem_of | {word: arabic(word) if word >= "\u0600" else word for word in words.difference(stem_of)}


def _neighbours(readings: Sequence[_Reading]) -> Iterator[tuple[int, int]]:
    holders = Counter(chain.from_iterable(reading.stems for reading in readings))
    rarest_first = sorted((times, stem) for stem, times in holders.items() if times > 1)
    ranks = {stem: rank for rank, (_, stem) in enumerate(rarest_first)}
    of_short_texts = {stem for reading in readings if len(reading.stems) <= _SHORT for stem in reading.stems}
    followed_alone = {rank for stem, rank in ranks.items() if stem in of_short_texts or holders[stem] <= _RARE}
    last: dict[int, tuple[int, ...]] = {}
    for place, reading in enumerate(readings):
        rarest = sorted([ranks[stem] for stem in reading.stems if stem in ranks])[:_RAREST]
        keys = *combinations(rarest, 2), *followed_alone.intersection(rarest), *reading.topics
        earlier: set[int] = set()
        here = (place,)
        # Hashes are far less to keep than the keys. Two that collide cost one more comparison.
        for key in map(hash, (*keys, reading.stems - reading.values)):
            if (places := last.setdefault(key, here)) is not here:
                earlier.update(places)
                last[key] = (*places, place)[-_TEXTS_A_KEY:]
        yield from zip(earlier, repeat(place))


def _compare(one: _Reading, other: _Reading) -> tuple[float, bool]:
    """A strength, which is 0 for no pair, and whether they seem to disagree."""
    common, have_topics = one.stems & other.stems, bool(one.topics and other.topics)
    if not (common or have_topics):
        return 0, False
    size = len(one.stems) + len(other.stems) - len(common)  # How many stems the two have between them.
    alike = len(common) / size if common else 0
    on_a_topic = have_topics and any(_differ_on(name, one, other, size) for name in one.topics.keys() & other.topics)
    if on_a_topic or (common and _differ_in_wording(one, other, common, size)):
        # A disagreement in few words is likelier to be real than one in many.
        return 1 + alike + 4 / (4 + size), True
    is_one_fact = alike >= 0.7 or (len(common) >= 3 and alike >= 0.6 and common in (one.stems, other.stems))
    return alike if is_one_fact else 0, False


def _differ_in_wording(one: _Reading, other: _Reading, common: frozenset[str], size: int) -> bool:
    only_one, only_other, alike = one.stems - common, other.stems - common, len(common) / size
    if size <= 7 and (_undoes(one, other) or _undoes(other, one)):
        return True
    if one.is_negated != other.is_negated:
        denied = one if one.is_negated else other
        return len(common) >= 0.6 * len(denied.stems) and alike >= 0.15 and size <= 10
    if not (only_one and only_other):
        return False
    if only_one & one.numbers and only_other & other.numbers:
        rest = len((only_one | only_other) - one.values - other.values)
        return rest < len(common - one.values)
    if one.is_a_choice and other.is_a_choice and len(common) >= 2:
        return alike >= 0.4
    are_values = only_one <= one.values and only_other <= other.values
    if (are_values and len(common) >= 2) or (len(common) >= 3 and len(only_one) == len(only_other) == 1):
        return True
    return max(len(only_one), len(only_other)) <= min(len(common) + 1, 3) and _open_alike(one, other)


def _undoes(one: _Reading, other: _Reading) -> bool:
    """It denies, or tells of a change in, something that the other mentions: "has ruled out Oslo"."""
    turns = one.is_negated > other.is_negated or one.tells_of_a_change > other.tells_of_a_change
    return turns and not other.stems.isdisjoint([*one.last, *one.values])


def _open_alike(one: _Reading, other: _Reading) -> bool:
    """As "commutes by" does, and "is interested in" does not: a person has many interests."""
    side_by_side = zip(one.words, other.words, strict=False)
    opening = [mine for mine, _ in takewhile(lambda both: both[0] == both[1], side_by_side)]
    said = set(opening) - plain_words("stop") - plain_words("liking")
    return len(opening) >= 2 and bool(said) and said.isdisjoint(plain_words("several"))


def _differ_on(name: str, one: _Reading, other: _Reading, size: int) -> bool:
    first, second = one.topics[name], other.topics[name]
    if size > _MOST_STEMS_ON_A_TOPIC:
        return False
    if name in _YES_OR_NO and first.is_denied != second.is_denied:
        return size <= 10
    if name in _SEVERAL:
        if first.is_denied != second.is_denied:
            return len((one if first.is_denied else other).stems) <= 2
        return bool(one.numbers and other.numbers) and one.numbers != other.numbers and first.said == second.said
    if name in _ONE_VALUE:
        return _are_of_one_person(first, second) and _are_other_values(first, second)
    if name == "answers" and not (first.subject and second.subject):  # As the first word, it is a verb.
        return False
    return not _is_part(one.stems, other.stems) and (name in _ONE_WAY or first.said != second.said)


def _are_of_one_person(first: _Topic, second: _Topic) -> bool:
    """With nothing after the topic's words, what stands before them is the value, as in "nach Köln gezogen"."""
    if first.ends_the_text or second.ends_the_text:
        return True
    return first.subject == second.subject or not first.subject.isdisjoint(second.subject)


def _are_other_values(first: _Topic, second: _Topic) -> bool:
    mine, theirs = first.rest or first.subject, second.rest or second.subject
    if not (mine and theirs):
        return first.said != second.said
    return _is_part(mine, theirs) == (first.is_denied != second.is_denied)


def _is_part(one: frozenset[str], other: frozenset[str]) -> bool:
    return one <= other or other <= one
