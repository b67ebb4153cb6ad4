import pytest
from django.db import connection

from memoryportal.audit.models import AccessEntry
from tests.clients import ok, signed_in

READS = [
    ("/v1/memory", "list", 2),
    ("/v1/memory/{id}", "view", 1),
    ("/v1/conversations/a", "conversation", 0),
    ("/", "list", 2),
    ("/shared", "list", 1),
    ("/memories/{id}", "view", 1),
    ("/memories/{id}/correct", "view", 1),
    ("/memories/{id}/delete", "view", 1),
    ("/conversations", "conversation", 0),
    ("/conversations/a", "conversation", 1),
]


@pytest.fixture
def read(hers, odile):
    record = hers.write("Quillon.", evidence=hers.say("a", 1, "Quillon!", title="Quillon"))
    hers.write("Quillon too.", scope="org")
    browser = signed_in(odile)
    browser.raise_request_exception = False
    return lambda path: (hers.client if path.startswith("/v1") else browser).get(path.format(id=record["id"]))


@pytest.mark.parametrize(("path", "action", "records"), READS)
def test_every_read_leaves_one_row(read, hers, odile, path, action, records):
    before = AccessEntry.objects.count()

    assert b"Quillon" in read(path).content

    entry = ok(hers.get("/access-log"))["entries"][0]
    assert AccessEntry.objects.count() == before + 1
    assert entry == {
        "actor": odile.public_id,
        "subject": odile.public_id,
        "action": action,
        "at": entry["at"],
        "records_returned": records,
        "reason": None,
        "ticket": None,
        "impersonated": False,
        "via": "assistant" if path.startswith("/v1") else "portal",
        "details": None,
    }


@pytest.mark.parametrize("path", [path for path, *_ in READS])
def test_without_its_row_a_read_shows_nothing(read, path):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE audit_accessentry ADD CONSTRAINT refuse CHECK (false) NOT VALID")

    answer = read(path)

    assert answer.status_code == 500
    assert b"Quillon" not in answer.content


def test_people_see_their_own_rows_in_pages(hers, his):
    hers.texts(), his.texts(), hers.delete(hers.write("One.")), hers.post("/memory/delete", {"all": True})

    first = ok(hers.get("/access-log", limit=3))
    second = ok(hers.get("/access-log", cursor=first["next_cursor"]))

    actions = [entry["action"] for entry in first["entries"] + second["entries"]]
    assert actions == ["delete_all", "delete", "list", "credential"]
