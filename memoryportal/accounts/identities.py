"""Says when two things are the same human: an application's subject, a directory's entry and a provider's sign-in.

- An account is one subject, spelt exactly. Accounts are never merged, so no rule here can open another's memories.
- A directory entry claims every name that it has had. Each account whose subject fits one is the same human as the
  entry's, and their access ends together.
- Two entries are the same human only if they have the same externalId.
- A sign-in is an issuer and a `sub`, bound to one account the first time.

Claims outlast a departure, and are released when a new account takes an erased one's place.
"""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from memoryportal.accounts.hold_changes import share_holds
from memoryportal.accounts.models import Identity, IdentityKind, Issuer, Organisation, Person, Status
from memoryportal.core.errors import Conflict, Forbidden
from memoryportal.signing.fingerprints import fingerprint


def subject_key(organisation: Organisation, subject: str) -> bytes:
    return fingerprint("subject", organisation.slug, subject)


def accounts_of(person: Person) -> QuerySet[Person]:
    """Every account of this human's, the given one too."""
    first = person.same_as_id or person.pk
    return person.organisation.person_set.filter(Q(pk=first) | Q(same_as=first)).order_by("pk")


def ever_known_as(organisation: Organisation, subject: str) -> QuerySet[Person]:
    """The account with this subject, and erased ones that had it."""
    key = subject_key(organisation, subject)
    former = Identity.objects.filter(kind=IdentityKind.FORMER, key=key).values_list("person", flat=True)
    return organisation.person_set.filter(Q(subject_key=key) | Q(pk__any=list(former)))


def claimant_of(organisation: Organisation, name: str) -> Person | None:
    """The account whose directory entry has, or had, this name."""
    return organisation.person_set.filter(identities__key=_name_key(organisation, name)).first()


def fitting(organisation: Organisation, name: str) -> QuerySet[Person]:
    """The accounts that a directory could mean by this name."""
    fits = Q(subject_key=subject_key(organisation, name))
    if _ignores_case(organisation):
        fits |= Q(subject__iexact=name) & ~Q(status=Status.ERASED)
    return organisation.person_set.filter(fits).order_by("pk")


def link_accounts(entry: Person, others: QuerySet[Person]) -> None:
    """Makes them the same human as the entry, whose lock the caller holds."""
    if others.exclude(pk=entry.pk).exclude(same_as=entry).update(same_as=entry):
        share_holds(accounts_of(entry))
        entry.refresh_from_db(fields=["holds", "held_since"])


def claim_names(entry: Person, names: Iterable[str], *, or_leave: bool = False) -> None:
    """A name by which the application may still know somebody else is refused, or with `or_leave` left to them."""
    organisation = entry.organisation
    for name in filter(None, dict.fromkeys(names)):
        claimant = claimant_of(organisation, name)
        if claimant and claimant.status == Status.ERASED:
            release(claimant)
            claimant = None
        others = fitting(organisation, name).exclude(pk=entry.pk).exclude(status=Status.ERASED)
        strangers = others.exclude(Q(same_as=entry) | Q(same_as=None, scim_user_name=""))
        if claimant in (None, entry) and not strangers.exists():
            link_accounts(entry, others)
            entry.identities.get_or_create(kind=IdentityKind.NAME, key=_name_key(organisation, name))
        elif not or_leave:
            raise Conflict(
                "The application may know somebody else by that name; use another, or finish their departure first.",
                code="uniqueness",
            )


def keep_external_id(entry: Person) -> None:
    """The one that a leaver had on leaving, whatever the directory or an erasure does to it afterwards."""
    if entry.scim_external_id:
        key = fingerprint("directory", entry.public_id, entry.scim_external_id)
        entry.identities.get_or_create(kind=IdentityKind.DIRECTORY, defaults={"key": key})


def drop_external_id(entry: Person) -> None:
    entry.identities.filter(kind=IdentityKind.DIRECTORY).delete()


def has_external_id(entry: Person, external_id: str) -> bool | None:
    """None if either side has none, so that nothing can be told."""
    if external_id and (kept := entry.identities.filter(kind=IdentityKind.DIRECTORY).first()):
        return bytes(kept.key) == fingerprint("directory", entry.public_id, external_id)
    return entry.scim_external_id == external_id if entry.scim_external_id and external_id else None


def signing_in_with(issuer: Issuer, sub: str) -> Person | None:
    return issuer.organisation.person_set.filter(identities__key=_sign_in_key(issuer, sub)).first()


def bind_sign_in(person: Person, issuer: Issuer, sub: str) -> None:
    """The caller holds the person's lock."""
    key = _sign_in_key(issuer, sub)
    bound, _ = person.identities.get_or_create(kind=IdentityKind.SIGN_IN, scope=_scope(issuer), defaults={"key": key})
    if bytes(bound.key) != key:
        raise Forbidden("This account is bound to another sign-in at the provider.", code="sso_bound")


def unbind_sign_in(person: Person) -> bool:
    return bool(person.identities.filter(kind=IdentityKind.SIGN_IN).delete()[0])


def release(erased: Person) -> None:
    erased.identities.filter(kind__in=[IdentityKind.NAME, IdentityKind.SIGN_IN]).delete()


def make_way(erased: Person) -> None:
    """Frees its subject for a new account. The old one keeps its receipts and log rows under its own id."""
    release(erased)
    erased.identities.create(kind=IdentityKind.FORMER, key=erased.subject_key)
    Person.objects.filter(pk=erased.pk).update(subject_key=fingerprint("former", erased.public_id))


def _ignores_case(organisation: Organisation) -> bool:
    return organisation.scim_subject_attribute != "externalId"  # As RFC 7643 says of each attribute.


def _name_key(organisation: Organisation, name: str) -> bytes:
    return fingerprint("name", organisation.slug, name.lower() if _ignores_case(organisation) else name)


def _scope(issuer: Issuer) -> str:
    """With the claim in it, an operator who corrects the claim is not held to what the wrong one bound."""
    return f"{issuer.url} {issuer.organisation.oidc_subject_claim}"


def _sign_in_key(issuer: Issuer, sub: str) -> bytes:
    return fingerprint("sign-in", issuer.organisation.slug, _scope(issuer), sub)
