import math

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from memoryportal.memories.terms import count_terms, weigh_terms
from tests.clients import Api, at_once, ok, refusal, tables_containing

FOUND_BY = {
    "Is planning a move to Skarrow.": "plans for moving",
    "Trinkt gern Kaffee im Café an der Hauptstraße.": "cafe HAUPTSTRASSE",
    "她喜欢在周末爬山。": "周末做什么",
    "家里有一只猫": "猫",
    "東京でラーメンを食べるのが好きです": "ラーメン",
    "서울에서 커피를 마신다": "커피",
    "개를 키운다": "개",
    "ชอบกินข้าวผัดกุ้ง": "ข้าวผัด",
    "Живёт в Новосибирске": "новосибирске",
    "يحب القَهْوَة في الصباح": "قهوة",
    "אוהבת שָׁלוֹם": "שלום",
    "גר בירושלים": "ירושלים",
    "वह हिंदी बोलती है": "हिंदी",
    "Μένει στην Αθήνα": "ΑΘΗΝΑ",
    "用Python写代码": "python",
    "Works in IT support": "it",
    "Her brother is called Will": "Where is Will?",
    "The Who": "the who",
    "Signs off with 🦩": "🦩",
}


def test_any_script_is_found_by_its_own_words(hers):
    for text in FOUND_BY:
        hers.write(text)

    assert {text: hers.recalled(cue) for text, cue in FOUND_BY.items()} == {text: [text] for text in FOUND_BY}


SPELT_OTHERWISE = [
    ("C++", "Tunes a solver in C++ at night.", "Knows C#.", "Sings in C."),
    ("F#", "Scripts in F# for fun.", "Got an F."),
    ("Самара", "Учился в Самаре.", "Пьёт кофе."),
    ("кошка", "Держит трёх кошек.", "Пьёт кофе."),
    ("палец", "Разминает пальцы.", "Пьёт кофе."),
    ("отца", "Отец живёт у моря.", "Пьёт кофе."),
    ("стек", "Изучает стек.", "Чинит сток."),
    ("email", "Prefers e-mail.", "Likes tea."),
    ("Wi-Fi", "Has no wifi.", "Likes tea."),
    ("1-2", "Sleeps 1-2 hours.", "Has 12 hens."),
    ("ежик", "В саду живёт ёжик.", "Пьёт кофе."),
    ("حديقة", "يحب البحر وحديقة البيت.", "يشرب الشاي."),
    ("طائرة", "يسافر بطائرة صغيرة.", "يشرب الشاي."),
    ("مكتبه", "يعمل في مكتبة.", "يشرب الشاي."),
    ("Muenchen", "Wohnt in München.", "Mag Tee."),
    ("Jürgen", "Kennt Juergen.", "Mag Tee."),
    ("Versicherung", "Hat eine Reiseversicherung.", "Mag Tee."),
    ("Arzt", "Geht zum Zahnarzt.", "Mag Tee."),
    ("Wagen", "Hat einen Kinderwagen.", "Mag Tee."),
    ("Käse", "Isst gern Ziegenkäse.", "Mag Tee."),
    ("Wein", "Trinkt Rotwein.", "Mag Tee."),
    ("Haus", "Arbeitet im Rathaus.", "Mag Tee."),
    ("Strasse", "Wohnt in der Hauptstraße.", "Mag Tee."),
    ("Lodz", "Studied in Łódź.", "Likes tea."),
    ("Tromso", "Flies to Tromsø.", "Likes tea."),
    ("2024", "ولد في ٢٠٢٤", "يشرب الشاي."),
    ("Hunden", "Hat drei Hunde.", "Mag Tee."),
    ("ılık", "Ilık su içer.", "Çay sever."),
    ("cocinar", "Cocina los domingos.", "Bebe té."),
]


def test_another_ending_or_spelling_is_found_by_recall_and_by_search(hers):
    for number, (cue, wanted, *others) in enumerate(SPELT_OTHERWISE):
        for text in (wanted, *others):
            hers.write(text, namespace=str(number))

        found = hers.recalled(cue, namespace=str(number)), hers.texts(q=cue, namespace=str(number))

        assert found == ([wanted], [wanted]), cue


def test_search_does_not_take_an_english_word_for_a_german_one(hers):
    hers.write("Grows corn."), hers.write("Likes the train."), hers.write("Files a complaint.")

    assert [hers.texts(q=word) for word in ("corner", "rain", "computer")] == [[], [], []]


def test_several_namespaces_are_ranked_as_one(hers):
    hers.write("heron pond reed", namespace="a"), hers.write("heron", namespace="b"), hers.write("heron", namespace="c")

    assert [hit["namespace"] for hit in hers.recall("heron", namespaces=["a", "b"])] == ["b", "a"]
    assert hers.recalled("", namespaces=["a", "b"]) == ["heron", "heron pond reed"]
    assert refusal(hers.post("/recall", {"cue": "", "namespace": "a", "namespaces": ["b"]})) == (422, "invalid")


@given(st.text())
def test_any_text_splits_into_terms(text):
    assert all(term and not term.isspace() for term in (*count_terms(text).terms, *weigh_terms(text)))


def test_scores_are_bm25_over_own_and_shared_records(hers, his):
    hers.write("heron heron pond")
    hers.write("pond")
    his.write("heron reed reed reed reed", scope="org")
    hers.delete(hers.write("heron that was deleted again"))

    def bm25(frequency, length):  # For the stem, and again for the first letters.
        return 2 * math.log(1 + 1.5 / 2.5) * frequency * 2.2 / (frequency + 1.2 * (0.25 + 0.75 * length / 3))

    assert [hit["score"] for hit in hers.recall("heron")] == pytest.approx([bm25(2, 3), bm25(1, 5)], abs=1e-5)


def test_nobody_elses_private_records_change_a_ranking(hers, his, stranger, api):
    for text in ("heron pond", "heron reed", "pond"):
        hers.write(text)
    before = [(hit["id"], hit["score"]) for hit in hers.recall("heron pond")]

    for number in range(5):
        his.write(f"heron {number}")
        api(stranger).write(f"pond {number}", scope="org")

    assert [(hit["id"], hit["score"]) for hit in hers.recall("heron pond")] == before


def test_namespace_scope_and_limit_narrow_it(hers):
    hers.write("heron one", namespace="acme")
    hers.write("heron two", namespace="acme", scope="org")
    hers.write("heron three", namespace="acme-corp")

    assert hers.recalled("heron") == []
    assert hers.recalled("heron", namespace="acme") == ["heron two", "heron one"]
    assert hers.recalled("heron", namespace="acme", scope="user") == ["heron one"]
    assert hers.recalled(" ", namespace="acme", limit=1) == ["heron two"]


def test_the_end_of_a_long_cue_still_counts(hers):
    hers.write("Keeps a heron.")

    assert hers.recalled(" ".join(f"w{number}" for number in range(1000)) + " heron?") == ["Keeps a heron."]


def test_one_statement_counts_a_recall_and_no_other_read_counts(hers):
    heron, pond, cat = hers.write("heron"), hers.write("pond"), hers.write("cat")
    hers.texts(), hers.record(heron)

    with CaptureQueriesContext(connection) as queries:
        hits = ok(hers.post("/recall", {"cue": "heron pond Quillon"}, headers={"Idempotency-Key": "k"}))["records"]

    assert len(queries) == 2  # The credential, and the recall.
    assert [hit["use_count"] for hit in hits] == [1, 1]
    assert [(hers.record(r)["use_count"], bool(hers.record(r)["last_used_at"])) for r in (heron, pond, cat)] == [
        (1, True),
        (1, True),
        (0, False),
    ]
    assert tables_containing("Quillon") == set()


def test_used_counts_each_record_once_or_nothing_at_all(hers, his):
    first = hers.write("One.", key="k")
    second, shared = hers.write("Two.", key="k"), his.write("Ours.", scope="org")

    assert ok(hers.post("/memory/used", {"ids": [first["id"], second["id"], shared["id"]]}))["counted"] == 2
    assert refusal(hers.post("/memory/used", {"ids": [first["id"], his.write("His.")["id"]]})) == (404, "not_found")
    assert (hers.record(first)["use_count"], his.record(shared)["use_count"]) == (1, 1)


@pytest.mark.django_db(transaction=True)
def test_simultaneous_recalls_in_opposite_orders_all_count(hers):
    records = [hers.write("heron " * (number + 1) + "pond " * (10 - number)) for number in range(10)]

    at_once(*(lambda cue=cue: [Api(hers.secret).recall(cue) for _ in range(5)] for cue in ["heron", "pond"] * 3))

    assert {hers.record(record)["use_count"] for record in records} == {30}
