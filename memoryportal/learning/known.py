"""The few records that a model is shown beside new turns, so that it can say which of them is out of date."""

from collections.abc import Sequence
from itertools import islice

from memoryportal.accounts.principal import Principal
from memoryportal.core.hints.flags import Flag, flags_of
from memoryportal.core.hints.lexicon import lexicon, words_in
from memoryportal.core.limits import TEXT_LENGTH
from memoryportal.learning.proposals import Said
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.models import Version
from memoryportal.memories.recall import nearest

MOST_SHOWN = 8
_LONGEST_SHOWN = 500
_NEWEST_READ = 2_000


def records_near(principal: Principal, turns: Sequence[Said], namespace: str) -> list[Version]:
    """Private ones only: a fact that replaced a shared record would be shared itself.

    "I have moved to Lisbon" has no word of "Lives in Leeds", so records on the same topic come first, and the newest
    fill any room that is left.
    """
    cue = " ".join(said.text for said in turns if said.is_own)[:TEXT_LENGTH]
    own = RecordFilter(scope="user", namespace=namespace).own(principal)
    newest = list(own.order_by("-listed_at", "-pk").values_list("pk", "text")[:_NEWEST_READ])
    topics = _topics(cue)
    on_topic = islice((key for key, text in newest if topics and topics & _topics(text)), MOST_SHOWN // 2)
    keys = [*on_topic, *nearest(principal, cue, namespace, limit=MOST_SHOWN), *(key for key, _ in newest[:MOST_SHOWN])]
    found = own.in_bulk(keys)
    versions = (found[key] for key in dict.fromkeys(keys) if key in found)
    return [*islice(filter(_may_be_shown, versions), MOST_SHOWN)]


def _may_be_shown(version: Version) -> bool:
    return len(version.text) <= _LONGEST_SHOWN and Flag.SECRET not in flags_of(version.text)


def _topics(text: str) -> set[str]:
    return {found.label.removeprefix("no_") for found in lexicon("topics").find(words_in(text))}
