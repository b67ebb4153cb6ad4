import pytest

from tests.clients import Api, at_once, ok, refusal


def correct(api, record, text):
    return api.post(f"/memory/{record['id']}/correct", {"text": text})


def test_a_correction_is_a_pinned_statement_without_the_old_evidence_or_data(hers):
    first = hers.write("Likes tea.", evidence=hers.say("a", 1, "Tea?"), data={"drink": "tea"}, key="drink")

    record = ok(correct(hers, first, "Likes coffee."))["record"]

    assert (record["derivation"], record["pinned"], record["evidence"], record["data"]) == ("stated", True, None, None)
    assert (record["key"], record["updated_from"]["id"]) == ("drink", first["id"])
    assert (hers.recalled("tea"), hers.recalled("coffee")) == ([], ["Likes coffee."])


def test_an_earlier_version_can_be_neither_corrected_nor_confirmed(hers):
    first = hers.write("Likes tea.")
    ok(correct(hers, first, "Likes coffee."))

    assert refusal(correct(hers, first, "Likes cocoa.")) == (409, "not_current")
    assert refusal(hers.post(f"/memory/{first['id']}/confirm")) == (409, "not_current")


def test_confirming_leaves_an_inference_an_inference(hers):
    record = ok(hers.post(f"/memory/{hers.write('Likes tea.')['id']}/confirm"))["record"]

    assert (record["derivation"], record["pinned"], bool(record["confirmed_at"])) == ("inferred", True, True)


def test_restoring_makes_a_new_version_with_the_old_origin(hers):
    first = hers.write(
        "Likes tea.", evidence=[hers.say("a", 1, "Tea?"), hers.say("a", 2, "Tea!")], data=[1], written_by="extractor"
    )
    second = ok(correct(hers, first, "Likes coffee."))["record"]

    third = ok(hers.post(f"/memory/{first['id']}/restore"))["record"]

    assert (first["written_by"], third["written_by"]) == ("extractor", "assistant")
    assert third["id"] not in (first["id"], second["id"])
    for field in ("text", "derivation", "evidence", "more_evidence", "data", "record_id"):
        assert third[field] == first[field]
    assert [version["id"] for version in hers.record(third)["versions"]] == [second["id"], first["id"]]
    assert refusal(hers.post(f"/memory/{third['id']}/restore")) == (409, "already_current")


@pytest.mark.django_db(transaction=True)
def test_of_two_corrections_at_once_one_wins_and_one_is_told(hers):
    first = hers.write("Likes tea.")

    answers = at_once(*(lambda text=text: correct(Api(hers.secret), first, text) for text in ("Coffee.", "Cocoa.")))

    won, told = sorted(answers, key=lambda answer: answer.status_code)
    assert refusal(told) == (409, "not_current")
    assert hers.texts() == [ok(won)["record"]["text"]]
