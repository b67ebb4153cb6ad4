import json
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from django.test import override_settings
from django.utils import timezone
from huggingface_hub import hf_hub_download

from memoryportal.memories import vectors
from memoryportal.memories.models import Vector, VectorSum, VectorSweep
from memoryportal.memories.vectors import prepare_vectors, sweep
from memoryportal.settings import DEFAULT_MODEL
from memoryportal.transfer.undoing import undo_for_everyone
from tests.clients import ok
from tests.installation import eventually, free_port

FACTS = ["Owns a golden retriever.", "Cannot eat peanuts.", "Plays the cello."]


@pytest.fixture
def switch_on(db, settings):
    def switch_on(model=DEFAULT_MODEL):
        settings.SEMANTIC_MODEL = model
        prepare_vectors()

    return switch_on


def status(api):
    return {each["name"]: each["status"] for each in ok(api.get("/capabilities"))["capabilities"]}["semantic_recall"]


def test_earlier_records_are_found_by_meaning_once_the_job_has_run(hers, switch_on):
    for fact in FACTS:
        hers.write(fact)
    assert (hers.recalled("dog"), status(hers)) == ([], "not_deployed")

    switch_on()
    sweep(timezone.now(), seconds=30)

    assert [hers.recalled(cue)[0] for cue in ("dog", "food allergy", "musical instrument")] == FACTS
    assert status(hers) == "available"
    assert ok(hers.get("/operations"))["events"][0]["model"].startswith(DEFAULT_MODEL)


def test_it_finds_only_what_the_asker_may_be_given(hers, his, switch_on):
    switch_on()
    his.write("Has a poodle.")
    his.write("The office has a terrier.", scope="org")
    hers.write("Has a beagle.", namespace="other")
    hers.write("Minds a spaniel.", expires_at=(timezone.now() + timedelta(minutes=1)).isoformat())
    hers.write("Has a collie.", key="pet")
    hers.write("Has a cat.", key="pet")

    with time_machine.travel(timezone.now() + timedelta(minutes=2)):
        assert set(hers.recalled("dog")) == {"The office has a terrier.", "Has a cat."}


def test_a_vector_goes_with_its_record_and_the_answers_say_so(hers, switch_on, settings):
    switch_on()
    first, second = (ok(hers.try_write(fact), 201) for fact in FACTS[:2])
    assert first["data_policy"]["derived_representation"] == "created"
    assert list(Vector.objects.values_list("size", flat=True)) == [384, 384]

    receipts = [hers.delete(first["record"])]
    settings.SEMANTIC_MODEL = None
    receipts.append(hers.delete(second["record"]))

    assert (Vector.objects.count(), VectorSum.objects.count()) == (0, 0)
    for receipt in receipts:
        assert {"store": "vector_index", "status": "purged", "basis": "verified"} in receipt["derived"]
        assert receipt["data_policy"]["derived_representation"] == "deleted"
    assert "vector_index" not in str(hers.delete(hers.write("Never had one.")))


def test_another_model_from_a_folder_has_the_vectors_rebuilt(hers, switch_on, tmp_path):
    switch_on()
    hers.write(FACTS[0])
    for name in ("onnx/model_quantized.onnx", "tokenizer.json"):
        (tmp_path / Path(name).name).symlink_to(hf_hub_download(DEFAULT_MODEL, name, local_files_only=True))

    switch_on(str(tmp_path))
    assert (hers.recalled("dog"), hers.recalled("golden")) == ([], FACTS[:1])
    sweep(timezone.now(), seconds=30)

    assert hers.recalled("dog") == FACTS[:1]
    assert Vector.objects.values_list("model", flat=True).get().startswith(tmp_path.name)


def test_a_folder_without_a_model_stops_the_server_and_no_backup(installation, tmp_path):
    installation.environment["MEMORYPORTAL_SEMANTIC"] = str(tmp_path)

    assert "no model.onnx was found" in installation.failure("serve", "--port", free_port())
    installation.run("org", "create", "shop")
    installation.run("backup", tmp_path / "backup")


def test_a_record_says_whether_its_words_or_its_meaning_matched(hers, switch_on):
    switch_on()
    for fact in FACTS:
        hers.write(fact, metadata={"fact": fact})

    assert [hers.recall(cue)[0]["matched"] for cue in ("dog", "retriever")] == [["meaning"], ["text", "meaning"]]
    assert hers.recalled("dog", filter={"metadata.fact": FACTS[2]}) == FACTS[2:]


def test_one_flag_switches_it_on_and_the_server_says_when_it_has_caught_up(installation, tmp_path):
    installation.run("org", "create", "shop")
    (tmp_path / "facts.txt").write_text("".join(json.dumps({"person": "odile", "text": fact}) + "\n" for fact in FACTS))
    installation.run("import", tmp_path / "facts.txt", "--org", "shop")
    key = installation.run("key", "create", "--org", "shop", "--name", "bot")["key"]

    server = installation.start("serve", "--semantic")

    eventually(lambda: "has caught up" in server.log.read_text(), 60)
    found = server.acting_for("odile", key).post("/v1/recall", json={"cue": "dog"}).json()["records"]
    assert ("3/3" in server.log.read_text(), found[0]["text"]) == (True, FACTS[0])


def test_the_kept_sums_rank_as_adding_the_vectors_up_does_after_each_kind_of_change(hers, his, switch_on):
    def scores():
        return {each["text"]: each["score"] for each in hers.recall("a pet")}

    swept = hers.write("Has a beagle.")
    switch_on()
    his.write("The office has a terrier.", scope="org")
    for change in (
        lambda: [hers.write(fact) for fact in FACTS],
        lambda: sweep(timezone.now(), seconds=30),
        lambda: [hers.write(text, key="pet") for text in ("Has a collie.", "Has a cat.")],
        lambda: hers.delete(swept),
    ):
        change()
        kept, with_sums = list(VectorSum.objects.all()), scores()
        VectorSum.objects.all().delete()

        assert [each.vectors for each in kept] == [Vector.objects.count() - 1]
        assert with_sums == pytest.approx(scores(), abs=1e-3)
        VectorSum.objects.bulk_create(kept)


@pytest.mark.parametrize("is_during_a_step", [False, True])
def test_what_a_command_without_the_model_brings_back_gets_its_vector(
    hers, pellam, load, switch_on, settings, monkeypatch, django_capture_on_commit_callbacks, is_during_a_step
):
    switch_on()
    hers.write(FACTS[0], key="pet")
    imported = load(
        [{"person": "odile", "text": "Owns a goldfish.", "key": "pet", "event_time": timezone.now().isoformat()}]
    )
    settings.SEMANTIC_MODEL = None
    hers.write(FACTS[2])

    def undo_without_the_model():
        with override_settings(SEMANTIC_MODEL=None), django_capture_on_commit_callbacks(execute=True):
            undo_for_everyone(pellam, imported.import_id)

    def lock_after_undoing(person):
        monkeypatch.undo()
        undo_without_the_model()

    switch_on()
    if is_during_a_step:
        monkeypatch.setattr(vectors, "lock_person", lock_after_undoing)
    else:
        sweep(timezone.now(), seconds=30)
        undo_without_the_model()
        assert hers.recalled("dog") == FACTS[2:]
    sweep(timezone.now(), seconds=30)

    assert hers.recalled("dog") == [FACTS[0], FACTS[2]]


def test_an_import_that_commits_behind_the_sweep_gets_its_vectors(
    hers, load, switch_on, django_capture_on_commit_callbacks
):
    switch_on()
    sweep(timezone.now(), seconds=30)
    VectorSweep.objects.update(through=2**40)  # As if later writes had committed first.

    with override_settings(SEMANTIC_MODEL=None), django_capture_on_commit_callbacks(execute=True):
        load([{"person": "odile", "text": FACTS[0]}])
    sweep(timezone.now(), seconds=30)

    assert hers.recalled("dog") == FACTS[:1]
