from django.db import models

from memoryportal.accounts.models import Organisation


class Rule(models.TextChoices):
    STAFF_OPENED_MANY = "staff_opened_many"
    FAILED_CREDENTIALS = "failed_credentials"
    MASS_DELETION = "mass_deletion"
    FAILING_STORE = "failing_store"


class Anomaly(models.Model):
    organisation = models.ForeignKey(Organisation, models.PROTECT, db_index=False)
    public_id = models.TextField(unique=True)
    rule = models.TextField(choices=Rule)
    about = models.TextField()  # A person's id, or a key's or a store's name.
    count = models.IntegerField()
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["organisation", "at"], name="anomalies_by_time")]


class DeliveryStatus(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(models.Model):
    anomaly = models.ForeignKey(Anomaly, models.PROTECT, related_name="deliveries")
    channel = models.TextField()  # webhook or email. The address is read at each attempt, so mending it helps.
    status = models.TextField(choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    attempts = models.JSONField(default=list)  # Each with its time, its duration and any error.
    due_at = models.DateTimeField(null=True, db_index=True)
    finished_at = models.DateTimeField(null=True)
