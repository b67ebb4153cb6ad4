"""A ledger file that goes missing is written again from the database, or else noticed."""

import shutil
from unittest import mock

import pytest

from memoryportal.accounts.models import Installation
from memoryportal.core.errors import Conflict
from memoryportal.deletion.models import Stage
from memoryportal.ledger.folder import copy_out, read_segment, segment_names
from memoryportal.ledger.models import Entry, Segment
from memoryportal.recovery.ledger_sync import sync_with_ledger
from memoryportal.recovery.restore import restore
from tests.clients import tables_containing

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def delete(hers, settings):
    """Deletes a record, and gives the ledger file that says so."""

    def delete(record):
        earlier = segment_names()
        hers.delete(record)
        copy_out()
        (name,) = segment_names() - earlier
        return settings.LEDGER / name

    return delete


def lose_the_databases_copy():
    Entry.objects.all().delete()
    Segment.objects.all().delete()


def goes_ahead(file, **options):
    """Stops the restore once its checks have passed, because the rest takes seconds."""
    with mock.patch("memoryportal.recovery.restore._migrate_job_queue", side_effect=InterruptedError):
        try:
            restore(file, **options)
        except InterruptedError:
            return True
        except Conflict:
            return False


def test_a_lost_file_is_replayed_from_the_database(hers, backup, delete):
    record = hers.write("Keeps Quillon.")
    file = backup()
    assert tables_containing("Quillon")
    segment = delete(record)
    segment.unlink()

    assert restore(file).replayed == 1

    assert (tables_containing("Quillon"), segment_names()) == (set(), {segment.name})


def test_a_lost_file_is_no_gap_to_a_backup_that_holds_its_entries(hers, backup, delete):
    record = hers.write("Keeps Quillon.")
    older = backup("older")
    segment = delete(record)
    newer = backup("newer")
    segment.unlink()
    lose_the_databases_copy()

    assert (goes_ahead(older), goes_ahead(newer)) == (False, True)


def test_a_gap_anywhere_stops_a_restore_before_it_changes_anything(hers, backup, delete, settings):
    records = [hers.write(text) for text in ("One.", "Two.", "Three.")]
    file = backup()
    segments = [delete(record) for record in records]
    hers.write("Newer than the backup.")
    Stage.objects.update(status="purged")
    lose_the_databases_copy()

    for segment in segments:
        content = segment.read_bytes()
        segment.unlink()
        files = set(settings.LEDGER.rglob("*"))
        with pytest.raises(Conflict, match=f"{segment.name}.*--without-ledger"):
            restore(file)
        assert set(settings.LEDGER.rglob("*")) == files
        segment.write_bytes(content)

    assert hers.texts() == ["Newer than the backup."]
    assert set(Stage.objects.values_list("status", flat=True)) == {"purged"}


def test_a_gap_is_accepted_once_and_its_file_still_counts_if_it_turns_up(hers, backup, delete):
    one, two = hers.write("One."), hers.write("Two.")
    file = backup()
    segment, _ = delete(one), delete(two)
    content = segment.read_bytes()
    segment.unlink()
    lose_the_databases_copy()

    assert (restore(file, without_ledger=True).replayed, hers.texts()) == (1, ["One."])
    assert sync_with_ledger() == 0

    segment.write_bytes(content)
    assert (sync_with_ledger(), hers.texts()) == (1, [])


def test_a_file_that_is_cut_short_is_written_again_once_removed(hers, backup, delete):
    segment = delete(hers.write("Keeps Quillon."))
    content = segment.read_bytes()
    segment.write_bytes(content[:100])

    with pytest.raises(Conflict, match=r"damaged.*remove it"):
        read_segment(segment.name)
    segment.unlink()
    sync_with_ledger()

    assert segment.read_bytes() == content


def test_a_database_that_went_back_in_time_is_not_used_over_a_gap(hers, backup, delete, settings):
    segment = delete(hers.write("One."))
    shutil.rmtree(settings.LEDGER / "witnesses")  # As the first release left its folders.
    sync_with_ledger()
    segment.unlink()
    lose_the_databases_copy()

    with pytest.raises(Conflict, match=segment.name) as refused:
        sync_with_ledger()

    (witness,) = (settings.LEDGER / "witnesses").iterdir()
    assert str(witness.parent) in refused.value.detail
    witness.unlink()
    assert sync_with_ledger() == 0


@pytest.mark.parametrize("shares_the_folder", [True, False])
def test_another_installation_fills_a_gap_only_in_a_folder_that_it_shares(hers, backup, delete, shares_the_folder):
    record = hers.write("Keeps Quillon.")
    file = backup()
    segment = delete(record)
    Installation.objects.update(public_id="ins_" + "0" * 24)
    if shares_the_folder:
        sync_with_ledger()
    segment.unlink()

    assert goes_ahead(file, replace_other=True) == segment.exists() == shares_the_folder
