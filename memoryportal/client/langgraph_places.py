"""Between a LangGraph namespace, which is a tuple of labels, and a person with one of their namespaces here."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

from memoryportal.client.placeholders import is_a_placeholder

ROOT = "langgraph"  # ("memories", subject, "food") is that subject's namespace langgraph.memories.food.
Labels = tuple[str, ...]

# Labels as LangGraph's and LangMem's own examples use them.
_A_KIND_OF_THING = re.compile(
    r"memor(y|ies)|facts|preferences|profiles?|episodes|triples|context|history|instructions|prompts|users", re.I
)
_OF_A_PROGRAM = re.compile(r"(.*[_ -])?(agents?|assistants?|bots?|instructions|prompts|system)", re.I)


class Places:
    def __init__(self, subject_at: int, subjects: Sequence[str], namespaces: Mapping[Labels, str]) -> None:
        if subject_at < 0:
            raise ValueError("subject_at counts from the start of a namespace, so it must be 0 or more.")
        self.subject_at, self.subjects = subject_at, subjects
        self._names, self._labels = dict(namespaces), {name: labels for labels, name in namespaces.items()}

    def person_in(self, labels: Labels) -> str:
        at = self.subject_at
        if len(labels) <= at:
            raise ValueError(f"This namespace names nobody: label {at}, counted from 0, must be the person's subject.")
        if _A_KIND_OF_THING.fullmatch(labels[at]) and labels[at] not in self.subjects:
            raise ValueError(
                f"Label {at} is {labels[at]!r}, so everyone would share one account; "
                "give the store the subject_at of the label that names the person."
            )
        if is_a_placeholder(labels[at]):
            raise ValueError(f"Label {at} is {labels[at]!r}, so the person's id was not filled in.")
        return labels[at]

    def people_in(self, prefix: Labels) -> Sequence[str]:
        return self.subjects if len(prefix) <= self.subject_at and self.subjects else [self.person_in(prefix)]

    def may_be_a_newcomers(self, labels: Labels) -> bool:
        """Whether a put may make an account. An agent's own notes are nobody's memories."""
        person = self.person_in(labels)
        is_a_programs = _OF_A_PROGRAM.fullmatch(person) or labels[0].lower().endswith(("instructions", "prompts"))
        return person in self.subjects or not is_a_programs

    def name_of(self, labels: Labels) -> str:
        others = (*labels[: self.subject_at], *labels[self.subject_at + 1 :])
        return self._names.get(others) or ".".join([ROOT, *(escaped(label).replace(".", "%2E") for label in others)])

    def labels_of(self, name: str, person: str) -> Labels | None:
        """None for a namespace that is not this store's."""
        others = self._labels.get(name, tuple(map(unescaped, name.split(".")[1:])))
        labels = (*others[: self.subject_at], person, *others[self.subject_at :])
        return labels if len(others) >= self.subject_at and self.name_of(labels) == name else None


def escaped(name: str) -> str:
    """A key here cannot be empty or hold a control character."""
    return "".join(sign if sign.isprintable() and sign != "%" else quote(sign) for sign in name) or "%"


def unescaped(name: str) -> str:
    return "" if name == "%" else unquote(name)
