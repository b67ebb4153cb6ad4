"""Release 0.1.0's functions for one guard, term or corpus, whose successors take many."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

from memoryportal.accounts.models import Person
from memoryportal.core.assertions import Reference
from memoryportal.memories.guard import lift_guards, marks_of
from memoryportal.memories.models import Guard, Version
from memoryportal.memories.search_index import document_of, term_ids
from memoryportal.memories.terms import former_terms


def turn_fingerprints(person: Person, references: Iterable[Reference]) -> list[bytes]:
    return marks_of(person).of_turns([reference.place for reference in references])


def guarded(person: Person, fingerprints: Collection[bytes]) -> dict[bytes, datetime]:
    rows = Guard.objects.of(person).filter(fingerprint__any=fingerprints).values_list("fingerprint", "since")
    return {bytes(found): since for found, since in rows}


def lift_guard(person: Person, wording: bytes) -> None:
    lift_guards(person, [wording])


def terms_of(text: str) -> list[str]:
    return former_terms(text)


def term_id(term: str) -> int:
    return term_ids([term])[0]


def term_frequencies(text: str) -> Counter[int]:
    return Counter(term_ids(terms_of(text)))


def corpus_of(version: Version) -> int:
    return document_of(version).corpus
