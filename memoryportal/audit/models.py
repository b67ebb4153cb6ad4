from django.db import models


class Action(models.TextChoices):
    LIST = "list"
    VIEW = "view"
    CONVERSATION = "conversation"
    EXPORT = "export"
    DELETE = "delete"
    DELETE_ALL = "delete_all"
    CONSENT = "consent"
    CREDENTIAL = "credential"
    IMPERSONATION_START = "impersonation_start"
    IMPERSONATION_END = "impersonation_end"
    INVESTIGATION = "investigation"
    ROLE = "role"
    DEPARTURE = "departure"
    DEPARTURE_CANCELLED = "departure_cancelled"
    CHECK_UP_BEGUN = "check_up_begun"
    CHECK_UP_FINISHED = "check_up_finished"
    INVESTIGATION_END = "investigation_end"
    PASSWORD = "password"
    PERSON = "person"
    PEOPLE = "people"
    DEPARTURE_DECISIONS = "departure_decisions"
    ACCESS_REQUEST = "access_request"
    HOLD = "hold"
    HOLD_RELEASED = "hold_released"
    DELETION_REFUSED = "deletion_refused"
    RECEIPTS = "receipts"
    RECEIPT_SIGNED = "receipt_signed"
    LOG = "log"
    SETTING = "setting"
    STORE = "store"
    RETRY = "retry"
    IMPORT = "import"
    BACKUP = "backup"
    RESTORE = "restore"
    MAINTENANCE = "maintenance"


class AccessEntry(models.Model):
    """One act on personal data, access or policy. It has no foreign keys, so it outlives what it names."""

    organisation_id = models.BigIntegerField()
    actor = models.TextField(null=True)  # Null for the operator and for an application's key.
    subject = models.TextField(null=True)
    action = models.TextField(choices=Action)
    at = models.DateTimeField()
    records_returned = models.IntegerField()
    via = models.TextField()
    # The impersonation, case or investigation. Its reason is kept apart, so that an erasure can blank it.
    reason_id = models.TextField(null=True)
    credential = models.TextField(null=True)  # Its id; for the operator, the login that ran the command.
    # Ids, counts and the values of settings. No erasure reaches them, so they hold no name, address or words.
    details = models.JSONField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["subject", "at"], name="access_by_subject"),
            models.Index(fields=["organisation_id", "at"], name="access_by_organisation"),
            # The top of a statement looks these up, among any number of an assistant's rows.
            models.Index(
                fields=["subject", "at"], condition=models.Q(via="portal", actor=models.F("subject")), name="own_visits"
            ),
            models.Index(fields=["subject", "at"], condition=models.Q(reason_id__isnull=False), name="staff_visits"),
        ]


class Seal(models.Model):
    """A checkpoint that this database knows of. With these, a rollback and a removed checkpoint both show."""

    number = models.BigIntegerField(primary_key=True)
