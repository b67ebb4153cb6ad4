from django.db import transaction
from django.utils import timezone

from memoryportal.deletion.carrying_out import carry_out_again
from memoryportal.ledger.models import Entry, EntryKind


def test_a_replay_brings_back_no_version_that_has_expired(hers, odile):
    hers.write("Leeds.", key="home", event_time="2020-01-01T00:00:00Z")
    york = hers.write("York.", key="home", event_time="2022-01-01T00:00:00Z")
    hers.write("Bath.", key="home", event_time="2021-01-01T00:00:00Z", expires_at="2021-06-01T00:00:00Z")
    with transaction.atomic():  # Rolled back, as a restore would.
        hers.write("Hull.", key="home")
        hers.delete(york, only_this_version=True)
        entry = Entry.objects.get(kind=EntryKind.DELETION)
        transaction.set_rollback(True)

    carry_out_again(odile, entry.facts["deletion"], timezone.now())

    assert hers.texts() == ["Leeds."]
