import json

import pytest

from memoryportal.core.errors import Refusal
from memoryportal.core.signed_documents import signed, verified
from memoryportal.staff.proof import public_key
from tests.clients import ok, signed_in, tables_containing, words_of
from tests.installation import Installation


def test_an_auditor_checks_a_receipt_with_no_installation(hers, tmp_path):
    record, file, nowhere = hers.write("Quillon."), tmp_path / "receipt.json", Installation(tmp_path / "nowhere")
    file.write_bytes(hers.get(f"/receipts/{hers.delete(record)['receipt_id']}/signed").content)

    document = nowhere.run("receipt", "verify", file, "--key", public_key())

    assert (document["subject"], document["deleted_ids"], nowhere.home.exists()) == ("odile", [record["id"]], False)
    file.write_text(file.read_text().replace('"primary_deleted": 1', '"primary_deleted": 2'))
    assert "was changed" in nowhere.failure("receipt", "verify", file, "--key", public_key())


def test_only_the_content_counts_and_only_our_key(hers):
    text = hers.get(f"/receipts/{hers.delete(hers.write('A.'))['receipt_id']}/signed").content.decode()
    forged = signed({**json.loads(text), "subject": "bram"}, b"x" * 32)

    assert verified(json.dumps(json.loads(text)).encode("utf-16"), public_key())["kind"] == "record"
    for bad in (forged, text.replace("{", '{"subject": "bram",', 1), text[:-9], "[]", "", "[" * 100_000):
        with pytest.raises(Refusal):
            verified(bad.encode(), public_key())


def test_an_erased_persons_receipts_and_ticket_are_found_by_their_subject(hers, his, admin, api):
    his.delete(his.write("His.")), hers.delete(hers.write("Hers."))
    erasure = {"subject": "odile", "shared": "delete", "reason": "Quillon", "ticket": "T-42"}
    receipt, browser = ok(api(admin).post("/people/erase", erasure))["receipt_id"], signed_in(admin)

    listed = words_of(browser.get("/admin/receipts", {"person": "odile", "since": "2020-01-01"}))
    assert (listed.count("One memory deleted."), listed.count("One person erased.")) == (1, 1)
    assert "No receipt matches" in words_of(browser.get("/admin/receipts", {"person": "odile", "until": "2020-01-01"}))
    assert "T-42" in words_of(browser.get("/admin/log", {"subject": "odile"})) and not tables_containing("Quillon")
    named = [browser.get(f"/admin/receipts/{receipt}/signed", {"person": who}).json() for who in ("odile", "bram")]
    assert [(each["subject"], each["ticket"]) for each in named] == [("odile", "T-42"), (None, "T-42")]


def test_no_receipt_tells_an_admin_who_wrote_a_shared_record(hers, odile, admin, api):
    _, moderated, own = (hers.write(text, scope="org", key=text[0]) for text in ("Once.", "One.", "Two."))
    receipts, browser = [api(admin).delete(moderated), hers.delete(own)], signed_in(admin)

    documents = [browser.get(f"/admin/receipts/{each['receipt_id']}/signed").json() for each in receipts]

    assert [(each["person"], each["deleted_ids"]) for each in documents] == [
        (None, [moderated["id"]]),
        (odile.public_id, None),
    ]
    for page, query in (("receipts", "person"), ("log", "subject")):
        assert receipts[0]["receipt_id"].encode() not in browser.get(f"/admin/{page}", {query: "odile"}).content


def test_an_auditors_copy_says_what_the_persons_does_and_names_no_place(hers, admin):
    hers.write("The gate took 11111.", key="gate", evidence=hers.say("cited", 1, "The gate."))
    record = hers.write("The gate takes 48213.", key="gate")
    hers.say("another", 1, "Is it 48213?"), (other := hers.write("Told Bram of 48213."))
    id_, browser = hers.delete(record)["receipt_id"], signed_in(admin)

    theirs, own = browser.get(f"/admin/receipts/{id_}/signed").json(), ok(hers.get(f"/receipts/{id_}/signed"))

    assert (theirs["receipt"], theirs["receipt"]["versions_deleted"]) == (own["receipt"], 1)
    assert theirs["receipt"]["retained"][:3] == ["source_conversation", "other_conversations", "other_memories"]
    page = browser.get(f"/admin/receipts/{id_}")
    for said in ("did not delete the chat", "in other conversations", "in other memories", "Where we looked"):
        assert said in words_of(page)
    assert [name for name in ("/cited", "/another", other["id"], "You can lift") if name in page.content.decode()] == []
