"""The hints need no database. Every secret here is invented, or is a published test number."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryportal.core.hints.flags import flags_of
from memoryportal.core.hints.secrets import masked, secrets_in
from memoryportal.review.pairs import find_pairs, words_not_in
from memoryportal.review.times import has_passed


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("The wifi password is PurpleOtter!482.", "PurpleOtter!482"),
        ("Her passphrase is correct horse battery staple.", "correct horse battery staple"),
        ("The door code is 4471.", "4471"),
        ("Her PIN is 1987.", "1987"),
        ("Her PIN is seven three nine one.", "seven three nine one"),
        ("Voicemail passcode 1958", "1958"),
        ("Uses “velvet otter climbs” as the passphrase.", "velvet otter climbs"),
        ("Uses Sunflower#Tram7 for every site.", "Sunflower#Tram7"),
        ("Pays with 4111 1111 1111 1111 09/28.", "4111 1111 1111 1111"),
        ("Is paid into DE89 3704 0044 0532 0130 00 each month.", "DE89 3704 0044 0532 0130 00"),
        ("Deploys with AKIAIOSFODNN7EXAMPLE.", "AKIAIOSFODNN7EXAMPLE"),
        ("Das WLAN-Passwort lautet Sonne2020!x.", "Sonne2020!x"),
        ("La contraseña del correo es gatoVerde77.", "gatoVerde77"),
        ("كلمة المرور هي Nakhla#2291", "Nakhla#2291"),
    ],
)
def test_a_secret_is_flagged_and_masked(text, secret):
    assert "secret" in flags_of(text)
    assert masked(text) == text.replace(secret, "••••••")


@pytest.mark.parametrize(
    "text",
    [
        "Keeps passwords in a password manager.",
        "The password is stored in a vault.",
        "Her postal code is 90210.",
        "Order 4111 1111 1111 1112 came late.",
        "Sets an alarm for 6:30.",
        "Wants less technical debt.",
        "Writes code in Python 3.12.",
        "Lives on Church Street.",
    ],
)
def test_an_ordinary_line_has_no_flag(text):
    assert (flags_of(text), masked(text)) == ([], text)


@pytest.mark.parametrize(
    ("flag", "texts"),
    [
        ("health", ["Has diabetes.", "Ist schwanger.", "Toma antidepresivos.", "يعاني من السكري"]),
        ("money", ["Is in debt.", "Hat Schulden.", "Tiene una hipoteca.", "عليه ديون كثيرة"]),
        ("religion", ["Is a Quaker.", "Ist katholisch.", "Va a misa.", "يصلي في المسجد"]),
        ("politics", ["Votes Green.", "Ist in der Gewerkschaft.", "Vota a la izquierda.", "شارك في الانتخابات"]),
        ("sexuality", ["Is bisexual.", "Ist schwul.", "Es lesbiana.", "هو مثلي الجنس"]),
        ("legal", ["Was arrested.", "Ist vorbestraft.", "Estuvo en la cárcel.", "خرج من السجن"]),
    ],
)
def test_each_topic_in_each_language(flag, texts):
    assert [flags_of(text) for text in texts] == [[flag]] * 4


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Lives in Leeds.", "Lives in Lisbon."),
        ("Eats fish.", "Does not eat fish."),
        ("Odile has two children.", "Odile has three children."),
        ("Is majoring in chemistry.", "Is majoring in history."),
        ("Is thinking of a move to Oslo.", "Has ruled out Oslo."),
        ("Does not speak any French.", "Is fluent in French."),
        ("Wohnt in Köln.", "Wohnt in Bremen."),
        ("Come pescado.", "No come pescado."),
        ("يسكن في عمان", "يسكن في دبي"),
    ],
)
def test_a_disagreement_is_a_pair_among_other_lines(one, other):
    others = [f"Owns the {word} edition." if n % 2 else f"Collects {word}s." for n, word in enumerate(["map", "pen"])]

    assert [pair[1:] for pair in find_pairs([one, *others, other], ["Odile"])] == [(0, 3, True)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Odile Sample draws maps.", "Odile Sample likes ferries."),
        ("Lives in Leeds.", "Her sister lives in Lisbon."),
        ("Likes jazz.", "Likes hiking."),
        ("Is interested in birds.", "Is interested in trains."),
        ("Does not drink coffee.", "Drinks tea."),
    ],
)
def test_sharing_a_name_or_a_verb_is_no_pair(one, other):
    assert find_pairs([one, other], ["Odile Sample"]) == []


def test_a_rewording_is_a_pair_that_does_not_disagree():
    assert [pair.disagree for pair in find_pairs(["Draws walking maps.", "She draws the walking map."], [])] == [False]
    assert words_not_in("Lives in Leeds.", "Lived in Lisbon.") == {"leeds"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Flies to Oslo next week.", True),
        ("The report is due on 20 March.", True),
        ("The report is due in December.", False),
        ("Was born in February.", False),
        ("Will say what she may.", False),
    ],
)
def test_a_time_that_has_passed(text, expected):
    assert has_passed(text, written_on=date(2026, 3, 1), today=date(2026, 6, 1)) == expected


@given(st.lists(st.sampled_from(["pin", "is", "password", ":", "4471", "not", "لا", "“"]) | st.text(max_size=9)))
def test_any_text_can_be_read(words):
    text = " ".join(words)

    assert ("secret" in flags_of(text)) == bool(secrets_in(text))
    assert all(secret and secret in text for secret in secrets_in(text))
    assert all(pair[1:3] == (0, 1) for pair in find_pairs([text, text[1:]], []))


def test_every_secret_in_a_line_is_masked():
    assert masked("Card 4111 1111 1111 1111 CVV 123") == "Card •••••• CVV ••••••"
    assert masked("The password is Pa55.word!x, and at the bank Zebra77.").count("••••••") == 2
