import ast
import gettext
import re

import polib
import pytest
from django.conf import settings
from django.utils.translation import templatize

from tests.clients import ok, signed_in, words_of

LANGUAGES = [code for code, _ in settings.LANGUAGES if code != settings.LANGUAGE_CODE]
LITERAL = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
CALLS = {"_", "gettext", "gettext_lazy", "gettext_noop", "ngettext", "pgettext", "npgettext"}


def marked_strings():
    """Each as its context and its singular."""
    sources = [path.read_text() for path in (settings.ASSETS / "memoryportal").rglob("*.py")]
    for path in (settings.ASSETS / "templates").rglob("*.*"):
        sources += re.findall(
            rf"(?:\b\w*gettext|\b_)\({LITERAL}(?:, \w*{LITERAL})*(?:, ?count)?\)", templatize(path.read_text())
        )
    for path in (settings.ASSETS / "templates").rglob("*.jinja"):  # Also where makemessages would overlook one.
        sources += [
            f"_({words.replace('%', '%%')})" for words in re.findall(rf"\btranslate ({LITERAL})", path.read_text())
        ]
        assert not re.search(r"\{%[-+]\s*(end)?blocktranslate", path.read_text())
    for call in (node for source in sources for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        if getattr(call.func, "id", "") in CALLS and isinstance(call.args[0], ast.Constant):
            has_context = "pgettext" in call.func.id
            yield (call.args[0].value if has_context else None, call.args[has_context].value)


def catalogue(language, suffix):
    return settings.ASSETS / "locale" / language / "LC_MESSAGES" / f"django.{suffix}"


@pytest.fixture(scope="module")
def marked():
    return set(marked_strings())


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_string_is_translated_and_compiled(language, marked):
    entries = polib.pofile(catalogue(language, "po"))
    with catalogue(language, "mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)._catalog
    forms = int(re.search(r"nplurals=(\d)", entries.metadata["Plural-Forms"])[1])

    assert {(entry.msgctxt, entry.msgid) for entry in entries if entry.translated()} == marked
    for entry in entries:
        key, english = "\x04".join(filter(None, [entry.msgctxt, entry.msgid])), entry.msgid_plural or entry.msgid
        texts = [entry.msgstr_plural[form] for form in range(forms)] if entry.msgid_plural else [entry.msgstr]
        assert texts == ([compiled[key, form] for form in range(forms)] if entry.msgid_plural else [compiled[key]])
        for text in texts:
            assert sorted(re.findall(r'<[^>]*>|"', text)) == sorted(re.findall(r'<[^>]*>|"', english)), text
            assert set(re.findall(r"%.\w*.?.?", text)) <= set(re.findall(r"%.\w*.?.?", english)), text


def test_the_browsers_language_is_the_default_and_the_switch_overrules_it(hers, odile):
    hers.write("One.")
    browser, german = signed_in(odile), {"Accept-Language": "fr, de-AT;q=0.8"}
    assert "Meine Erinnerungen" in words_of(browser.get("/", headers=german))
    assert ok(hers.client.get("/v1/capabilities", headers=german)) == ok(hers.get("/capabilities"))

    switched = browser.post("/language", {"language": "ar", "next": "/?sort=oldest"})

    assert switched.url == "/?sort=oldest"
    page = browser.get("/", headers=german)
    assert b'<html lang="ar" dir="rtl">' in page.content
    assert "Never looked up" not in words_of(page)
    assert browser.post("/language", {"language": "es", "next": "https://elsewhere.example/"}).url == "/"


@pytest.mark.parametrize(("language", "words"), [("de", "von der App"), ("en-gb", "by the app"), ("es", "por la app")])
def test_a_name_inside_a_translated_sentence_stays_text(odile, load, language, words):
    load([{"person": "odile", "text": "One.", "written_by": "<i>%(name)s{{ 1 }}"}])

    page = signed_in(odile).get("/", headers={"Accept-Language": language}).content.decode()

    assert re.search(f"{words} .<bdi>{re.escape('&lt;i&gt;%(name)s{{ 1 }}')}</bdi>", page)


def test_dates_follow_the_browser_until_the_person_chooses(odile, load):
    load([{"person": "odile", "text": "Late.", "written_at": "2026-01-22T23:30:00Z"}])
    browser = signed_in(odile)

    def day_with(zone):
        browser.cookies["memoryportal_time_zone"] = zone
        return re.search(r"(\d+) January 2026", words_of(browser.get("/")))[1]

    assert [day_with(zone) for zone in ("", "../etc", "Asia/Tokyo")] == ["22", "22", "23"]
    assert browser.post("/settings/time-zone", {"zone": "Mars/Olympus"}).status_code == 422
    browser.post("/settings/time-zone", {"zone": "America/Lima"})
    assert day_with("Asia/Tokyo") == "22"
