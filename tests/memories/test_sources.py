"""Recall by the words that a memory came from."""

from datetime import timedelta
from hashlib import sha256

import pytest
import time_machine
from django.utils import timezone

from memoryportal.accounts.models import Organisation
from memoryportal.accounts.principal import Principal
from memoryportal.deletion import ageing
from memoryportal.departures.erasure import ErasureRequest, erase_subject
from memoryportal.memories import index_rebuild
from memoryportal.memories.models import Corpus, IndexRebuild, Posting, UnfiledPostings, Version
from memoryportal.memories.recall import RankRequest, rank
from memoryportal.memories.search_index import term_ids
from memoryportal.memories.terms import count_terms
from tests.clients import file_postings, indexed_terms, ok


def matched(api, cue):
    return [(hit["text"], hit.get("matched")) for hit in api.recall(cue)]


def is_indexed(stem):
    return term_ids([stem])[0] in indexed_terms()


@pytest.fixture(params=["unfiled", "filed"])
def bird(hers, request):
    hers.say("c", 1, "What lives by your pond?", "assistant")
    record = hers.write("Likes birds.", evidence=hers.say("c", 2, "A heron, one of the birds I like."))
    if request.param == "filed":
        file_postings(hers)
    return record


def test_the_text_counts_most_then_the_cited_turn_then_the_one_before(hers, bird):
    hers.write("Saw a heron.")
    hers.say("d", 1, "And the heron?", "assistant")
    hers.write("Wakes early.", evidence=hers.say("d", 2, "At five."))

    assert matched(hers, "heron") == [
        ("Saw a heron.", ["text"]),
        ("Likes birds.", ["source"]),
        ("Wakes early.", ["source"]),
    ]
    assert matched(hers, "birds") == [("Likes birds.", ["text", "source"])]
    assert (hers.texts(q="heron"), hers.texts(q="pond")) == (["Saw a heron."], [])


def test_a_month_and_a_year_find_what_happened_then(hers):
    hers.write("Rowed.", event_time="2024-05-09T10:00:00Z")
    hers.write("Swam.", event_time="2023-03-09T10:00:00Z")

    cues = ("What did I do in May?", "im März", "en marzo", "2024", "May I ask something?")
    assert [hers.recalled(cue) for cue in cues] == [["Rowed."], ["Swam."], ["Swam."], ["Rowed."], []]


@pytest.mark.parametrize("how", ["turn", "conversation", "expiry", "correction"])
def test_they_leave_the_index(hers, pellam, bird, how):
    assert is_indexed("heron") and is_indexed("pond")

    if how == "turn":
        ok(hers.post("/conversations/c/turns/delete", {"turns": [2]}))
    elif how == "conversation":
        ok(hers.post("/conversations/c/delete", {"memories": "keep"}))
    elif how == "correction":
        ok(hers.post(f"/memory/{bird['id']}/correct", {"text": "Likes big birds."}))
    else:
        Organisation.objects.filter(pk=pellam.pk).update(conversation_days=1)
        with time_machine.travel(timezone.now() + timedelta(days=3)):
            ageing.expire_turns(timezone.now())

    assert (is_indexed("heron"), is_indexed("pond"), len(hers.recall("birds"))) == (False, False, 1)


def test_the_turn_before_leaves_by_itself_and_a_restored_version_has_its_own_again(hers, bird):
    ok(hers.post("/conversations/c/turns/delete", {"turns": [1]}))
    assert (is_indexed("heron"), is_indexed("pond")) == (True, False)
    ok(hers.post(f"/memory/{bird['id']}/correct", {"text": "Likes fish."}))

    ok(hers.post(f"/memory/{bird['id']}/restore"))

    assert (hers.recalled("heron"), hers.recalled("pond")) == (["Likes birds."], [])


def test_they_arrive_after_the_record_and_with_a_repeat(hers, load):
    hers.write("Likes birds.", evidence={"conversation_id": "c", "turn": 2})
    hers.say("c", 2, "A heron.")
    load(
        [{"type": "conversation", "person": "odile", "id": "c", "turns": [{"turn": 1, "role": "user", "text": "Pond"}]}]
    )
    ok(hers.try_write("Likes birds.", evidence=hers.say("d", 1, "A curlew.")))

    assert [hers.recalled(cue) for cue in ("heron", "pond", "curlew")] == [["Likes birds."]] * 3
    assert list(Corpus.objects.values_list("documents", "length")) == [(1, 2)]


@pytest.mark.parametrize("arrives", ["before", "after"])
def test_the_quote_that_a_line_shows_finds_it_however_many_came_first(hers, arrives):
    for name in "abcd":
        hers.try_write("Likes animals.", evidence=hers.say(name, 1, f"Zebra{name}"))
    if arrives == "before":
        hers.say("e", 1, "An elephant.")
    hers.try_write("Likes animals.", derivation="stated", evidence={"conversation_id": "e", "turn": 1})
    hers.say("e", 1, "An elephant.")

    assert [each["evidence"]["quote"] for each in hers.recall("elephant")] == ["An elephant."]
    assert is_indexed("eleph")
    ok(hers.post("/conversations/e/delete"))
    assert not is_indexed("eleph")


def test_undoing_an_import_takes_its_turns_words_from_what_stays(hers, load):
    hers.write("Likes birds.", evidence={"conversation_id": "c", "turn": 1})
    turns = [{"turn": 1, "role": "user", "text": "A heron."}]
    report = load([{"type": "conversation", "person": "odile", "id": "c", "turns": turns}])
    assert is_indexed("heron")

    ok(hers.post("/memory/delete", {"import_id": report.import_id}))

    assert (is_indexed("heron"), hers.recalled("birds")) == (False, ["Likes birds."])


def test_a_colleague_learns_nothing_of_them_and_they_go_with_their_author(hers, his, pellam):
    hers.write("We like birds.", scope="org", evidence={"conversation_id": "c", "turn": 1})
    his.write("Saw a heron among birds.")

    def his_view():
        return [[(hit["id"], hit["score"]) for hit in his.recall(cue)] for cue in ("heron", "birds", "heron birds")]

    before = his_view()
    hers.say("c", 1, "A heron, a heron! Birds, birds and more birds.")

    assert (his_view(), matched(hers, "heron")) == (before, [("We like birds.", ["source"])])
    assert ("We like birds.", None) in matched(his, "birds")
    his.delete(his.recall("heron")[0])
    assert is_indexed("heron")
    erase_subject(Principal.operator_of(pellam), ErasureRequest(subject="odile", shared="keep", reason="Left."))
    assert (is_indexed("heron"), his.recalled("birds")) == (False, ["We like birds."])


def test_a_rebuild_can_be_stopped_and_recall_answers_meanwhile(hers, monkeypatch):
    for number in range(3):
        hers.write(f"Казани {number}", evidence=hers.say("c", 2 * number, "A heron."))
    keys = sorted(Version.objects.for_housekeeping().values_list("pk", flat=True))
    corpus = Corpus.objects.get()
    UnfiledPostings.objects.all().delete()
    Posting.objects.bulk_create(  # As release 0.1.0 left them.
        Posting(corpus=corpus.pk, term=term_ids([term])[0], version_id=key, frequency=1, length=2)
        for number, key in enumerate(keys)
        for term in ("казани", str(number))
    )
    IndexRebuild.objects.create(through=0, last=keys[-1])
    monkeypatch.setattr(index_rebuild, "VERSIONS_A_STEP", 1)

    seen = []
    for _ in range(4):
        seen.append((len(hers.recall("Казани")), len(hers.recall("heron"))))
        index_rebuild.rebuild_index(seconds=0)

    assert seen == [(3, 0), (3, 1), (3, 2), (3, 3)]
    assert (IndexRebuild.objects.count(), Corpus.objects.get().length) == (0, corpus.length)


def test_during_a_rebuild_part_of_a_word_does_not_outrank_an_older_records_whole_word(hers, odile):
    old = [hers.write(f"Violin {number}")["text"] for number in range(5)]
    keys, corpus = sorted(Version.objects.for_housekeeping().values_list("pk", flat=True)), Corpus.objects.get()
    UnfiledPostings.objects.all().delete()
    Posting.objects.bulk_create(
        Posting(corpus=corpus.pk, term=term_ids(["violin"])[0], version_id=key, frequency=1, length=2) for key in keys
    )
    IndexRebuild.objects.create(through=0, last=keys[-1])
    hers.write("Violet curtains.")

    assert hers.recalled("violin") == [*reversed(old), "Violet curtains."]
    ranked = rank(Principal.operator(odile), RankRequest(cue="violin"))
    assert ranked == {each["id"]: each["score"] for each in hers.recall("violin")}


def test_the_terms_are_those_of_the_last_migration_that_rebuilds_the_index():
    """If this fails, add a migration like memories 0009, and then put the new digest here."""
    sample = "Łódź Ziegenkäse Kinderwagen Rotwein Rathaus Fußball running C++ Казани وقهوة ٣٤٥ کتاب 爬山 ışık"
    sample += " кошек e-mail בירושלים"

    assert sha256(" ".join(sorted(count_terms(sample).terms)).encode()).hexdigest()[:12] == "71696a852a1f"


def test_of_a_long_turn_the_words_around_the_quote_count(hers):
    said = hers.say("c", 1, f"Curlew. {'and so on ' * 100} Heron. {'and so on ' * 100} Dipper.")
    hers.write("One.", evidence=said), hers.write("Two.", evidence={**said, "start": 1009, "end": 1015})

    assert [hers.recalled(cue) for cue in ("curlew", "heron", "dipper")] == [["One."], ["Two."], []]
