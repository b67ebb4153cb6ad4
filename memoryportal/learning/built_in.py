"""The extractor that needs no model. It keeps a person's lasting statements about themselves, word for word.

It reads English. A sentence must speak in the first person, and not of the task in hand or of the chat itself.
"""

import re
from collections.abc import Iterable, Iterator

from memoryportal.core.hints.lexicon import plain_words
from memoryportal.learning.proposals import Proposal, Said
from memoryportal.learning.sentences import own_sentences

NAME = "extractor:built-in"
MOST_A_TURN = 8
_LONGEST = 400


def _any_of(*choices: str) -> re.Pattern[str]:
    """Each choice is phrases with commas between them."""
    phrases = (phrase.strip() for each in choices for phrase in each.split(","))
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b")


_SPELT_OUT = {
    r"\bi['’]?m\b": "i am",
    r"\bi['’]?ve\b": "i have",
    r"\bi['’]?d\b": "i would",
    r"\b(i|we)['’]ll\b": r"\1 will",
    r"\bwe['’]re\b": "we are",
    r"\bwe['’]ve\b": "we have",
    r"\bcan['’]?t\b": "can not",
    r"\b(do|does|did|is|was|have|has|are)n['’]?t\b": r"\1 not",
    r"’": "'",
}
_FILLERS = _any_of("just, really, also, still, actually, already, only, so, totally, definitely, honestly, even, very")
_FIRST_PERSON = _any_of(
    r"i, my, we, our, (?:gives?|makes?|helps?|keeps?|brings?|taught|helped|gave|made|inspires?|reminds?) me, for me",
    r"^(?:recently )?(?:joined|started|moved|bought|adopted|passed|finished|won|met|took|went|got (?:a|an)|been \w+ing)",
)
_HEDGE = re.compile(r"\b(?:i (?:think|guess)|like i said|as i said|thanks to|thanks for asking)\b")
_OPENING = r"(?:(?:so|and|but|ok|okay|also|hey|hi|please|now|then|just)\W+)*"
_ASKS = re.compile(
    rf"{_OPENING}(?:what|how|why|where|which|who|whats|(?:can|could|would|should|is|am|are|do|does|did|will) "
    r"(?:i|you|we|it|my|our|the|this|that|there|a|an))\b"
)
_ORDERS = re.compile(
    rf"{_OPENING}(?:help|give|tell|show|write|make|explain|find|suggest|list|fix|add|put|let|lets|create|draft|plan|do not"
    r"|recommend|remind|check|look|take|send|use|keep|try|summari[sz]e|translate|rewrite|ignore|say|store|save|record)\b"
)
_STANDING = _any_of(  # An order that is meant to last.
    "^from now on, ^going forward, ^in future, ^(?:please )?(?:always|never) (?:use|give|write|answer|reply|call|show)",
    "^(?:please |you can )?call me (?!back|when|if|at|later|tomorrow)",
)
_EMPTY_WORDS = frozenset(
    [
        "not",
        "love",
        "like",
        "knew",
        "know",
        "need",
        "did",
        "get",
        "got",
        "go",
        "make",
        "good",
        "great",
        "cool",
        "awesome",
        "nice",
        "lol",
        "oh",
        "wow",
        "yeah",
        "yes",
        "no",
        "ok",
        "hey",
        "well",
        "too",
        "try",
        "think",
        "feel",
        "sure",
        "thing",
        "things",
        "one",
        "lot",
        "time",
        "happy",
        "excited",
        "proud",
        "lucky",
        "grateful",
        "thankful",
    ]
)
_SUPPOSES = _any_of(
    "^if, ^unless, if i, if my, if we, i wish, maybe, perhaps, i might, i would be, i would have, what if, i could"
)
_OF_THE_CHAT = _any_of(
    "thanks, thank you, sorry, my bad, appreciate, let me know, hear, my pleasure, oh my, keep you, for you, of you",
    "with you, you are, you're, your, you said, you gave, you wrote, you suggested",
    "i (?:know|think|guess|mean|meant|bet|agree|see|hope|wonder|understand|get|follow|suppose|said|asked)",
    "i am (?:not )?(?:glad|sure|curious|confused|wondering|asking|here|back|done|good|fine|ok|okay|kidding|lost|stuck)",
    "i do not (?:know (?:what|how|if|why)|think|understand|get|follow|see|mean), i was (?:curious|wondering|thinking)",
    "i am off, here's, here is, i have heard, we all, we need, we have got, we make, you guys, sounds, congrats",
    "i will, we will, i would (?:like|love), can not wait, gotta, we should, we can, i should",
)
_OF_THE_TASK = _any_of(
    "(?:i|we) (?:do not )?(?:need|have to|tried|ran|pasted|attached|copied|clicked|changed|checked|added|removed|typed|forgot)",
    "i (?:installed|restarted|updated|deleted|fixed|missed|spilled|dropped|burnt|burned|keep getting|can not (?:find|get|see))",
    "i have (?:tried|attached|pasted|checked|got to|a question|no idea|this|these|been staring)",
    "i am (?:trying|getting|looking for|seeing|having|about to|running late|at the|on the|on my)",
    "i am (?:tired|bored|hungry|exhausted|late|starving|freezing|annoyed|stressed|sleepy|out of)",
    "i want (?:it|this|that|the|you|a list|to know|something), i like (?:it|this|that|the \\w+ one)",
    "error, errors, bug, exception, not working, does not (?:work|appear|show|load|run|compile|open), will not, won't, crash\\w*, fails, failing, returns",
    "my (?:code|script|function|query|tests?|build|question|essay|draft|attempt|answer|guess|screen|printer|program)",
    "this (?:paragraph|sentence|line|code|file|one|part|version|draft), whats, how do i, how many, can not be bothered",
    "right now, tonight, this morning, in an hour, \\w+ minutes, tomorrow, today",
)
_SIGN_OF_CODE = re.compile(r"[`={}<>\[\]|\\]|\w\(|://")


def propose(turns: Iterable[Said]) -> Iterator[Proposal]:
    for said in turns:
        kept = [each.text for each in own_sentences(said.text) if said.is_own and is_lasting(each.text)]
        for sentence in list(dict.fromkeys(kept))[:MOST_A_TURN]:
            yield Proposal(text=sentence, derivation="stated", turn=said.turn, quote=sentence)


def is_lasting(sentence: str) -> bool:
    if len(sentence) > _LONGEST or "?" in sentence or _SIGN_OF_CODE.search(sentence):
        return False
    words = _HEDGE.sub("", _plain(sentence))
    if _STANDING.search(words):
        return True
    if _ASKS.match(words) or _ORDERS.match(words) or _SUPPOSES.search(words) or not _FIRST_PERSON.search(words):
        return False
    has_substance = set(re.findall(r"\w+", words)) - plain_words("stop") - _EMPTY_WORDS
    return bool(has_substance) and not (_OF_THE_CHAT.search(words) or _OF_THE_TASK.search(words))


def is_a_question(sentence: str) -> bool:
    return bool(_ASKS.match(_plain(sentence)))


def is_a_supposition(sentence: str) -> bool:
    return bool(_SUPPOSES.search(_plain(sentence)))


def _plain(sentence: str) -> str:
    words = sentence.lower()
    for short, whole in _SPELT_OUT.items():
        words = re.sub(short, whole, words)
    return " ".join(_FILLERS.sub("", words).split())
