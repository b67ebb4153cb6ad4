"""Deletions of all of something, after which whatever fed it starts afresh."""

from django.db.models import QuerySet

from memoryportal.accounts.models import Person
from memoryportal.deletion.models import DeletionKind, Receipt
from memoryportal.ledger.models import Entry
from memoryportal.memories.idempotency import namespace_mark


def clearings_of(person: Person, namespace: str) -> QuerySet[Receipt]:
    """The receipts for everything of theirs, or for that whole namespace. Only the ledger knows which one it was."""
    receipts = Receipt.objects.of(person)
    of_a_namespace = receipts.filter(kind=DeletionKind.NAMESPACE).values("public_id")
    marked = Entry.objects.filter(public_id__in=of_a_namespace, facts__deletion__has_key="namespace_mark")
    of_another = marked.exclude(facts__deletion__namespace_mark=namespace_mark(person, namespace).hex())
    cleared = receipts.filter(kind__any=[DeletionKind.EVERYTHING, DeletionKind.NAMESPACE])
    return cleared.exclude(public_id__in=of_another.values("public_id"))


def fresh_starts_of(person: Person, namespace: str) -> QuerySet[Receipt]:
    """Those, and deletions of all that matched a filter, such as one agent's.

    Which filter it was is not kept. So these let the same words be learned anew, and stop no learning under way.
    """
    return clearings_of(person, namespace) | Receipt.objects.of(person).filter(kind=DeletionKind.MATCHES)
