"""Two organisations that differ only in who wrote a shared record, and from what, look the same to a third member."""

import re
from collections import defaultdict
from datetime import UTC, datetime

import time_machine
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from memoryportal.accounts.models import Role
from tests.clients import content_of, signed_in
from tests.factories import OrganisationFactory, PersonFactory
from tests.routes import API, PAGES
from tests.test_routes import call_api, call_page

TEXT = "The heron is fed at noon."
RANDOM = re.compile(
    rb'[a-z]{3}_[0-9a-f]{24}|mp_[a-z]+_[0-9a-f]{48}|value="\w{32,64}"|"latency_ms":[\d.]+|(?<=cursor":")[\w-]+'
    rb"|\b[0-9a-f]{16}\b"
)
provenances = st.fixed_dictionaries(
    {
        "author": st.sampled_from(["odile", "bram"]),
        "hour": st.integers(0, 22),
        "versions": st.integers(0, 2),
        "recalls": st.integers(0, 2),
        "cites": st.booleans(),
        "confirmed": st.booleans(),
        "fields": st.fixed_dictionaries(
            {"derivation": st.sampled_from(["stated", "inferred", "unknown"]), "key": st.sampled_from(["k", "l"])},
            optional={
                "written_by": st.just("w"),
                "external_id": st.just("e"),
                "metadata": st.just({"a": 1}),
                "data": st.just(7),
                "source": st.just({"type": "model_inference"}),
            },
        ),
    }
)
QUERIES = [
    *(
        {name: value}
        for name, value in [("key", "k"), ("external_id", "e"), ("written_by", "w"), ("conversation_id", "c")]
    ),
    *({"derivation": name} for name in ("stated", "inferred", "unknown")),
    *({"q": word} for word in ("heron", "earlier", "private")),
    {"limit": 1},
]


def answers(api, role, author, hour, versions, recalls, cites, confirmed, fields):
    organisation = OrganisationFactory(slug="twin")
    people = {name: PersonFactory(organisation=organisation, subject=name) for name in ("odile", "bram")}
    third = PersonFactory(organisation=organisation, subject="third", role=role)
    with time_machine.travel(datetime(2026, 5, 4, hour, tzinfo=UTC)):
        writer = api(people[author])
        writer.write("A private heron.")
        for number in range(versions):
            writer.write(f"Earlier {number}.", scope="org", key=fields["key"])
        shared = writer.write(TEXT, scope="org", evidence=writer.say("c", 1, "Heron!") if cites else None, **fields)
        for _ in range(recalls):
            writer.recall("heron")
        if confirmed:
            writer.post(f"/memory/{shared['id']}/confirm")
    with time_machine.travel(datetime(2026, 5, 4, 12, tzinfo=UTC), tick=False):
        reader, browser = api(third), signed_in(third)
        reader.write("My own heron.", scope="org")
        ids = defaultdict(lambda: shared["id"], conversation="c", turn=1)
        calls = [
            *((reader, call_api(route, body, ids)) for route, body, _ in API if route != "POST /people/erase"),
            *((browser, call_page(route, body, ids)) for route, body, _ in PAGES),
            *((reader, lambda reader, query=query: reader.get("/memory", **query)) for query in QUERIES),
            *(
                (browser, call_page("GET /shared", query, ids))
                for query in [*QUERIES, {"origin": "stated"}, {"sort": "retrieved"}, {"sort": "oldest"}]
            ),
            (reader, call_api("POST /recall", {"cue": "heron earlier"}, ids)),
            *(
                (
                    reader,
                    call_api("POST /memory", {"text": TEXT, "derivation": "inferred", "scope": "org", **more}, ids),
                )
                for more in ({}, {"key": "k"}, {"supersedes": "{shared}"})
            ),
        ]
        found = []
        for caller, call in calls:
            with transaction.atomic():
                answer = call(caller)
                found.append((answer.status_code, RANDOM.sub(b"", content_of(answer))))
                transaction.set_rollback(True)
        return found


@settings(max_examples=3, phases=[Phase.generate])
@given(first=provenances, second=provenances, role=st.sampled_from([Role.MEMBER, Role.ADMIN]))
def test_a_third_member_gets_identical_answers(db, api, first, second, role):
    worlds = []
    for provenance in (first, second):
        with transaction.atomic():
            worlds.append(answers(api, role, **provenance))
            transaction.set_rollback(True)

    assert any(TEXT.encode() in content for _, content in worlds[0])
    for one, other in zip(*worlds, strict=True):
        assert one == other
