"""A posting gives the same results before and after it is filed."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from memoryportal.memories import terms
from memoryportal.memories.models import Corpus, Posting, UnfiledPostings
from memoryportal.memories.search_index import term_ids
from memoryportal.signing.fingerprints import numeric_fingerprint
from tests.clients import file_postings, ok

CUES = ("heron", "herons by the pond", "curlew", "running", "2024")


def results(api):
    recalled = [[(hit["id"], hit["score"], hit["matched"]) for hit in api.recall(cue)] for cue in CUES]
    return recalled, [api.texts(q=cue) for cue in CUES], list(Corpus.objects.values_list("documents", "length"))


def test_recall_and_search_do_not_change_with_the_filing(hers):
    hers.write("A heron, a heron.", evidence=hers.say("c", 1, "By the pond, with a curlew."))
    hers.write("Runs by the pond.", event_time="2024-05-09T10:00:00Z")
    file_postings(hers)
    hers.write("Saw herons running.", evidence=hers.say("c", 2, "And a curlew."))
    hers.write("Has a pond.")
    partly_filed = results(hers)
    assert (Posting.objects.values("version_id").distinct().count(), UnfiledPostings.objects.count()) == (2, 2)

    file_postings(hers)

    assert not UnfiledPostings.objects.exists()
    assert results(hers) == partly_filed
    assert [len(hits) for hits in partly_filed[0]] == [2, 4, 2, 2, 1]
    assert partly_filed[1][3] == ["Saw herons running.", "Runs by the pond."]


def test_few_postings_ever_wait_and_none_of_a_shared_record(hers):
    waiting = []
    for number in range(11):
        hers.write(" ".join(str(10_000 + 100 * number + each) for each in range(98)))
        waiting.append(sum(map(len, UnfiledPostings.objects.values_list("terms", flat=True))))
    hers.write("We like herons.", scope="org")

    assert waiting == [100, 200, 0] * 3 + [100, 200]  # Each has its month and year too.
    assert UnfiledPostings.objects.count() == 2


@pytest.mark.parametrize("is_filed", [False, True])
def test_a_later_expiry_reaches_the_postings(hers, is_filed):
    soon, later = (timezone.now() + timedelta(minutes=minutes) for minutes in (5, 15))
    hers.write("A heron.", expires_at=soon.isoformat())
    if is_filed:
        file_postings(hers)
    ok(hers.try_write("A heron.", expires_at=later.isoformat()))

    seen = []
    for minutes in (10, 20):
        with time_machine.travel(timedelta(minutes=minutes)):
            seen.append(hers.recalled("heron"))

    assert seen == [["A heron."], []]


@given(st.text(st.characters(max_codepoint=127)) | st.text("ab1+# ."))
def test_the_short_cuts_give_the_same_terms(text):
    folded = text.lower()
    if terms.is_plain_ascii(folded):
        assert terms._ASCII_TOKEN.findall(folded) == list(terms._tokens(folded))
    assert term_ids([text]) == [numeric_fingerprint("term", text)]
