from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Upper
from django.utils import timezone

import memoryportal.db.lookups  # noqa: F401  (registers the __any lookup)
from memoryportal.core.ids import new_secret


class Installation(models.Model):
    """One row, which ties the database to the secret key that its fingerprints were made with."""

    public_id = models.TextField()
    key_check = models.BinaryField()
    backed_up = models.BooleanField(default=False)
    last_backup_at = models.DateTimeField(null=True)


class Organisation(models.Model):
    slug = models.TextField(unique=True)
    name = models.TextField()
    consent_default = models.TextField(default="ask")
    storage = models.TextField(default="active")
    sharing = models.TextField(default="on")
    provenance_since = models.DateField(null=True)
    conversation_days = models.IntegerField(null=True)
    unused_days = models.IntegerField(null=True)
    pruned_on = models.DateField(null=True)  # The last day on which `unused_days` was applied.
    conversation_url = models.TextField(null=True)
    sign_in_url = models.TextField(null=True)
    data_request_url = models.TextField(null=True)
    evidence_url = models.TextField(null=True)
    alert_webhook = models.TextField(null=True)
    alert_email = models.TextField(null=True)
    signing_secret = models.TextField(default=new_secret)  # For calls to evidence_url and alert_webhook.
    oidc_subject_claim = models.TextField(default="sub")
    scim_subject_attribute = models.TextField(default="userName")
    refuse = models.TextField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def refused_flags(self) -> list[str]:
        return self.refuse.split(",") if self.refuse else []


class Issuer(models.Model):
    organisation = models.OneToOneField(Organisation, models.PROTECT)
    url = models.TextField(unique=True)
    client_id = models.TextField()
    client_secret = models.TextField()
    # Who gets an account by signing in. Otherwise only those who have one can.
    domains = ArrayField(models.TextField(), default=list, db_default=[])
    admits_anyone = models.BooleanField(db_default=False)
    trusts_email = models.BooleanField(db_default=False)  # An address counts as verified unless the provider denies it.


class LanguageModel(models.Model):
    """The endpoint that learns from an organisation's conversations."""

    organisation = models.OneToOneField(Organisation, models.PROTECT)
    url = models.TextField()
    name = models.TextField()
    key = models.TextField(default="")
    processor = models.TextField(null=True)  # The company that runs it, if another does,
    retention_days = models.IntegerField(null=True)  # and how long its logs are kept.


class StorageConnection(models.Model):
    """A note of the organisation's own storage. Nothing ever connects to it."""

    organisation = models.ForeignKey(Organisation, models.PROTECT)
    public_id = models.TextField(unique=True)
    name = models.TextField()
    location = models.TextField()
    recorded_at = models.DateTimeField(default=timezone.now)


class Role(models.TextChoices):
    MEMBER = "member"
    AUDITOR = "auditor"
    SUPPORT = "support"
    ADMIN = "admin"


class Status(models.TextChoices):
    ACTIVE = "active"
    DEACTIVATED = "deactivated"
    ERASED = "erased"


class Consent(models.TextChoices):
    UNDECIDED = "undecided"
    GRANTED = "granted"
    WITHDRAWN = "withdrawn"


class Person(models.Model):
    organisation = models.ForeignKey(Organisation, models.PROTECT, db_index=False)
    public_id = models.TextField(unique=True)
    # People are found by the fingerprint, because the ledger knows them by it and may hold no subject.
    subject = models.TextField(null=True)
    subject_key = models.BinaryField()
    name = models.TextField(default="")
    email = models.TextField(default="")
    # Only when the operator or the person gave the address. An application's is for staff to search by.
    email_signs_in = models.BooleanField(default=False)
    email_unverified = models.BooleanField(default=False, db_default=False)  # Given where no mail could be sent.
    pending_email = models.TextField(default="", db_default="")  # Given, and waiting for its link to be opened.
    password = models.TextField(default="")
    time_zone = models.TextField(default="")  # Empty follows the browser.
    scim_user_name = models.TextField(default="")
    scim_external_id = models.TextField(default="")
    scim_deleted = models.BooleanField(default=False)
    scim_profile = models.JSONField(null=True)  # The directory's other attributes, kept to be given back.
    # The same human's account that has their directory entry. See accounts.identities.
    same_as = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    # The ids of the reasons for which nothing of theirs may be deleted.
    holds = ArrayField(models.TextField(), default=list, db_default=[])
    held_since = models.DateTimeField(null=True)  # Set exactly while there are any, for queries.
    role = models.TextField(choices=Role, default=Role.MEMBER)
    status = models.TextField(choices=Status, default=Status.ACTIVE)
    consent = models.TextField(choices=Consent, default=Consent.UNDECIDED)
    withdrawn_in_portal = models.BooleanField(default=False)
    processors = ArrayField(models.TextField(), default=list, db_default=[])  # Those that their words may be sent to,
    processors_refused = ArrayField(models.TextField(), default=list, db_default=[])  # and taken off in the portal.
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["organisation", "subject_key"], name="one_person_a_subject"),
            models.UniqueConstraint(
                Upper("email"), "organisation", condition=models.Q(email_signs_in=True), name="one_person_an_address"
            ),
        ]
        indexes = [
            models.Index(
                fields=["status"], condition=models.Q(status="erased", subject__isnull=False), name="erased_but_named"
            ),
            models.Index(fields=["organisation"], condition=models.Q(held_since__isnull=False), name="held_people"),
        ]

    @property
    def display_name(self) -> str:
        return self.public_id if self.status == Status.ERASED else self.name or self.subject or self.public_id

    @property
    def is_held(self) -> bool:
        return self.held_since is not None

    @property
    def effective_consent(self) -> str:
        if self.consent == Consent.UNDECIDED and self.organisation.consent_default == Consent.GRANTED:
            return Consent.GRANTED
        return self.consent


class IdentityKind(models.TextChoices):
    NAME = "name"  # Any that their directory entry has had for them.
    DIRECTORY = "directory"  # That entry's externalId.
    SIGN_IN = "sign_in"  # An issuer's `sub`.
    FORMER = "former"  # The subject of an erased account, which a new one has taken.


class Identity(models.Model):
    """One way in which a person is known. It is a fingerprint, so it can outlast their erasure."""

    person = models.ForeignKey(Person, models.PROTECT, related_name="identities")
    kind = models.TextField(choices=IdentityKind)
    key = models.BinaryField(db_index=True)
    scope = models.TextField(default="")  # For a sign-in, the issuer and the claim by which it was bound.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=~models.Q(kind="former"), name="one_person_an_identity")
        ]


class Personal(models.Model):
    """A row of one person's data. It carries the organisation too, so that tables can be sharded on the pair.

    Nothing cascades: deletion names each table itself, in one statement, and the constraints catch an omission.
    """

    # Neither row is ever deleted, so a constraint would only make each insert look it up and lock it.
    organisation = models.ForeignKey(
        Organisation, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    person = models.ForeignKey(Person, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)

    class Meta:
        abstract = True


class ConsentDecision(models.Model):
    person = models.ForeignKey(Person, models.PROTECT, related_name="consent_decisions")
    state = models.TextField(choices=Consent)
    processors = ArrayField(models.TextField(), default=list, db_default=[])
    at = models.DateTimeField()
    actor = models.TextField(null=True)
    via = models.TextField()


class Reason(models.Model):
    """Why staff looked at someone, in their own words. It has the id of its viewing, case, hold or the like."""

    public_id = models.TextField(primary_key=True)
    subject = models.ForeignKey(Person, models.PROTECT, related_name="+")
    text = models.TextField()
    ticket = models.TextField()


class Impersonation(models.Model):
    reason = models.OneToOneField(Reason, models.PROTECT, primary_key=True)
    actor = models.ForeignKey(Person, models.PROTECT, related_name="+")
    subject = models.ForeignKey(Person, models.PROTECT, related_name="+")
    expires_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    @property
    def is_live(self) -> bool:
        return self.ended_at is None and self.expires_at > timezone.now()


class SignInAttempt(models.Model):
    """Fingerprints of the address that was tried and of where it was tried from."""

    target = models.BinaryField(db_index=True)
    origin = models.BinaryField(db_index=True)
    at = models.DateTimeField()


class SentForm(models.Model):
    """A form that has been sent, so that sending it again does nothing more. See accounts.sent_forms."""

    page = models.BinaryField(primary_key=True)  # A fingerprint of the token of the page that held it,
    request = models.BinaryField()  # and of what was sent.
    at = models.DateTimeField(db_index=True)
    answer = models.BinaryField(null=True)  # Encrypted. Null while the first request is at work.


class Kind(models.TextChoices):
    APP = "app"
    SCIM = "scim"
    METRICS = "metrics"
    MEM0 = "mem0"
    USER = "user"
    PERSONAL = "personal"
    LINK = "link"
    SESSION = "session"
    IMPERSONATION = "impersonation"
    EXPORT = "export"
    ADDRESS = "address"


KEY_KINDS = (Kind.APP, Kind.SCIM, Kind.METRICS)  # A key for Mem0's clients is no bearer: it works nowhere else.
SIGN_IN_KINDS = (Kind.SESSION, Kind.LINK, Kind.EXPORT, Kind.IMPERSONATION, Kind.ADDRESS)


class Credential(models.Model):
    """A key, token, sign-in link or browser session. Only a digest of its secret is kept."""

    organisation = models.ForeignKey(Organisation, models.PROTECT, db_index=False)
    person = models.ForeignKey(Person, models.PROTECT, null=True)
    public_id = models.TextField(unique=True)
    digest = models.BinaryField(unique=True)
    kind = models.TextField(choices=Kind)
    name = models.TextField()
    # The credentials that made this one, with whose revocation it dies.
    makers = ArrayField(models.BigIntegerField(), default=list)
    carries_role = models.BooleanField(default=False)
    may_erase = models.BooleanField(default=False)
    # What an impersonation token is for, or whom a session is viewing as.
    impersonation = models.ForeignKey(Impersonation, models.PROTECT, null=True, db_index=False)
    # The admin who made an export link, which ends when they stop being one.
    granted_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+", db_index=False)
    reason = models.ForeignKey(Reason, models.PROTECT, null=True, related_name="+", db_index=False)  # That link's.
    used_at = models.DateTimeField(null=True)  # Of a link.
    next_path = models.TextField(default="/")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["organisation", "name"],
                condition=models.Q(person=None, revoked_at=None),
                name="one_live_key_a_name",
            )
        ]

    @property
    def holder(self) -> Person:
        assert self.person is not None, "A key belongs to nobody."
        return self.person
