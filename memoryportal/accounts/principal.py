"""Who is asking, about whom, and what they may do. Pages, API and commands all call the product with one of these."""

import os
from dataclasses import dataclass, field, replace
from enum import Enum

from memoryportal.accounts.models import Credential, Impersonation, Kind, Organisation, Person, Role
from memoryportal.core.errors import Forbidden, Unauthenticated
from memoryportal.core.ids import new_id
from memoryportal.core.limits import checked_ticket

PORTAL = "portal"
OPERATOR = "operator"
PERSONAL_TOKEN = "personal_token"
EXPORT_LINK = "export_link"
HOUSEKEEPING = "housekeeping"
RESET_MAIL = "reset_mail"
NOT_KEYS = (PORTAL, OPERATOR, PERSONAL_TOKEN, EXPORT_LINK, HOUSEKEEPING, RESET_MAIL)  # Any other `via` names a key.


class Ability(Enum):
    """Each value completes the sentence "This credential may not …"."""

    READ = "read memories"
    WRITE = "write or change memories"
    RECALL = "recall memories"
    DELETE = "delete memories"
    CONSENT = "change consent"
    MINT_LINKS = "make sign-in links"
    MANAGE_TOKENS = "manage personal tokens"
    MINT_USER_TOKENS = "mint user tokens"
    COMPLETE_JOBS = "complete deletion jobs"
    CLEAR_GUARDS = "clear relearn guards"
    DELETE_SHARED = "delete a colleague's shared record"
    EXPORT = "export memories"
    SET_PASSWORD = "set a password or a sign-in address"
    IMPERSONATE = "act as staff"
    INVESTIGATE = "put a record under investigation"
    ADMINISTER = "act as an admin"
    AUDIT = "read the organisation's log and receipts"
    ERASE = "erase people"
    PROVISION = "use SCIM"
    READ_METRICS = "read metrics"
    NAME_MEMBERS = "act as the member whom it names"


_READER = frozenset({Ability.READ, Ability.EXPORT})
MEMBER = _READER | {Ability.WRITE, Ability.RECALL, Ability.DELETE, Ability.CONSENT, Ability.MINT_LINKS}
OF_KIND: dict[str, frozenset[Ability]] = {
    Kind.APP: frozenset({Ability.MINT_USER_TOKENS, Ability.COMPLETE_JOBS}),
    Kind.SCIM: frozenset({Ability.PROVISION}),
    Kind.METRICS: frozenset({Ability.READ_METRICS}),
    Kind.MEM0: frozenset({Ability.NAME_MEMBERS}),
    Kind.USER: MEMBER,
    Kind.PERSONAL: MEMBER,
    Kind.SESSION: MEMBER | {Ability.MANAGE_TOKENS, Ability.CLEAR_GUARDS},
    Kind.EXPORT: _READER,
}
OF_ROLE: dict[str, frozenset[Ability]] = {
    Role.MEMBER: frozenset(),
    Role.AUDITOR: frozenset({Ability.AUDIT}),
    Role.SUPPORT: frozenset({Ability.IMPERSONATE}),
    Role.ADMIN: frozenset(
        {Ability.IMPERSONATE, Ability.AUDIT, Ability.ADMINISTER, Ability.ERASE, Ability.DELETE_SHARED}
    ),
}
WHEN_IMPERSONATING: dict[str, frozenset[Ability]] = {
    Role.SUPPORT: frozenset({Ability.READ, Ability.INVESTIGATE}),
    Role.ADMIN: _READER | {Ability.INVESTIGATE, Ability.DELETE},
}


@dataclass(frozen=True)
class Principal:
    """One request's authority. Under impersonation the actor and the subject differ; nothing else does."""

    organisation: Organisation
    actor: Person | None
    subject: Person | None
    abilities: frozenset[Ability]
    via: str
    credential: Credential | None = None
    impersonation: Impersonation | None = None
    case_id: str | None = None
    request_id: str = field(default_factory=lambda: new_id("req"))
    ticket: str | None = None  # For the rows of an act that takes no reason.

    @classmethod
    def of(cls, credential: Credential) -> "Principal":
        person = credential.person
        abilities = OF_KIND.get(credential.kind, frozenset())
        if person and credential.carries_role and credential.kind in (Kind.PERSONAL, Kind.SESSION):
            abilities |= OF_ROLE.get(person.role, frozenset())
        # A session has more than one maker when a token made its link, and a token must not become a password.
        if credential.kind == Kind.SESSION and credential.carries_role and len(credential.makers) <= 1:
            abilities |= {Ability.SET_PASSWORD}
        if credential.may_erase:
            abilities |= {Ability.ERASE}
        # A personal token's name is the person's own text, which no trail may hold.
        via = {Kind.SESSION: PORTAL, Kind.PERSONAL: PERSONAL_TOKEN}.get(Kind(credential.kind), credential.name)
        return cls(credential.organisation, person, person, abilities, via, credential)

    @classmethod
    def operator(cls, person: Person) -> "Principal":
        """Whoever runs the command line, acting on one person's data."""
        return cls(person.organisation, None, person, MEMBER | {Ability.MANAGE_TOKENS}, OPERATOR)

    @classmethod
    def server(cls, person: Person, via: str = HOUSEKEEPING) -> "Principal":
        """A job, which no human started."""
        return replace(cls.operator(person), via=via)

    @classmethod
    def operator_of(cls, organisation: Organisation) -> "Principal":
        return cls(organisation, None, None, OF_ROLE[Role.ADMIN] - {Ability.DELETE_SHARED}, OPERATOR)

    def under_ticket(self, ticket: str | None) -> "Principal":
        return replace(self, ticket=checked_ticket(ticket))

    def about_nobody(self) -> "Principal":
        return replace(self, subject=None, impersonation=None, case_id=None)

    def impersonating(self, impersonation: Impersonation) -> "Principal":
        """The role is the one that the actor has now, so losing it takes effect on the next request."""
        abilities = WHEN_IMPERSONATING.get(self.person.role)
        if abilities is None or not impersonation.is_live:
            raise Unauthenticated("This impersonation has ended or expired; start another.", code="impersonation_over")
        impersonation.subject.organisation = self.organisation
        return replace(self, subject=impersonation.subject, abilities=abilities, impersonation=impersonation)

    def as_member(self, person: Person) -> "Principal":
        """As a user token of this key's would be, less the right to consent or to sign in for them."""
        self.require(Ability.NAME_MEMBERS)
        person.organisation = self.organisation
        return replace(self, actor=person, subject=person, abilities=MEMBER - {Ability.CONSENT, Ability.MINT_LINKS})

    def is_about(self, person_key: int) -> bool:
        return self.subject is not None and self.subject.pk == person_key

    @property
    def reason_id(self) -> str | None:
        return self.impersonation.pk if self.impersonation else self.case_id

    @property
    def session(self) -> Credential:
        if self.credential is None or not self.in_portal:
            raise Forbidden("This can be done only in the portal.")
        return self.credential

    @property
    def person(self) -> Person:
        """Whose data this request is about."""
        return self.require_person()

    def require_person(self) -> Person:
        if self.subject is None:
            raise Forbidden("A key acts for nobody; mint a user token with POST /v1/tokens and send that instead.")
        return self.subject

    @property
    def actor_id(self) -> str | None:
        return self.actor.public_id if self.actor else None

    @property
    def credential_id(self) -> str | None:
        """The operator has none, so the log has the login that their shell reports."""
        if self.credential:
            return self.credential.public_id
        login = os.environ.get("SUDO_USER") or os.environ.get("USER") or f"uid {os.getuid()}"
        return login if self.via == OPERATOR else None

    @property
    def in_portal(self) -> bool:
        return self.credential is not None and self.credential.kind == Kind.SESSION

    @property
    def writer(self) -> str:
        """The default `written_by`."""
        return self.credential.name if self.credential else self.via

    @property
    def may(self) -> dict[str, bool]:
        """For templates, as in `principal.may.DELETE`."""
        return {ability.name: True for ability in self.abilities}

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    def require(self, ability: Ability) -> None:
        if not self.can(ability):
            raise Forbidden(f"This credential may not {ability.value}; use one that may.")
