from django.db import models

from memoryportal.accounts.models import Personal
from memoryportal.accounts.scoping import Scoped


class Conversation(Personal):
    """A deleted conversation keeps this row, with no title, so that it cannot be sent again."""

    external_id = models.TextField()
    title = models.TextField(null=True)
    # A title is often drawn from the turns, so once one is removed no title is taken again.
    title_cleared = models.BooleanField(default=False)
    last_turn_at = models.DateTimeField()
    import_id = models.TextField(null=True)
    deleted_at = models.DateTimeField(null=True)
    receipt_id = models.TextField(null=True)

    unscoped = models.Manager["Conversation"]()
    objects = Scoped["Conversation"]()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "external_id"], name="one_conversation_an_id")]


class Speaker(models.TextChoices):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    OTHER = "other"


class TurnState(models.TextChoices):
    AVAILABLE = "available"
    DELETED = "deleted"
    EXPIRED = "expired"


class Turn(Personal):
    """A removed turn keeps its number and role, with no text."""

    conversation = models.ForeignKey(Conversation, models.DO_NOTHING, related_name="turns", db_index=False)
    number = models.IntegerField()
    state = models.TextField(choices=TurnState, default=TurnState.AVAILABLE)
    role = models.TextField(choices=Speaker, null=True)  # Null for a turn that was removed before it arrived.
    speaker = models.TextField(null=True)
    text = models.TextField(null=True)
    reported = models.BooleanField(default=False)
    at = models.DateTimeField(null=True)
    received_at = models.DateTimeField()
    said_at = models.DateTimeField(null=True)  # See core.turns.time_said. A turn without text may have none.
    import_id = models.TextField(null=True)
    arrived_removed = models.BooleanField(db_default=False, default=False)  # It is a gap in the import's file.
    receipt_id = models.TextField(null=True)  # Of the deletion that took this turn by itself.
    is_learned = models.BooleanField(db_default=False, default=False)

    unscoped = models.Manager["Turn"]()
    objects = Scoped["Turn"]()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "number"], name="one_turn_a_number")]
        indexes = [
            models.Index(fields=["organisation", "said_at"], condition=models.Q(state="available"), name="turns_by_age")
        ]
