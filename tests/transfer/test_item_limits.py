"""One item may be only so deep and so large, and is refused as it is read."""

import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from memoryportal.core.errors import Invalid, TooLarge
from memoryportal.transfer import item_limits
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats import claude
from memoryportal.transfer.lines import parse_line
from memoryportal.transfer.recognition import recognise
from memoryportal.transfer.rows import rows_of
from tests.clients import signed_in, words_of
from tests.transfer.exports import zipped

GOOD = '{"person": "odile", "text": "Keeps a heron."}'
MEGABYTE = 1024 * 1024
# Every place where a value can stand in a file.
PLACES = {
    "array": lambda value: f'[{GOOD}, {{"data": {value}}}]',
    "after an array": lambda value: f'[{GOOD}] {{"data": {value}}} []',
    "first line": lambda value: f'{{"data": {value}}}\n{GOOD}\n',
    "later line": lambda value: f'{GOOD}\n{{"data": {value}}}\n',
    "after a long number": lambda value: f'{GOOD}\n{{"n": {10**30}, "data": {value}}}\n',
    "indented object": lambda value: f'{{\n "text": "a"\n}}\n{{\n "data": {value}\n}}',
    "wrapped row": lambda value: f'{{"results": [{GOOD}, {{"data": {value}}}]}}',
    "field before the rows": lambda value: f'{{"other": {value}, "results": [{GOOD}]}}',
    "field after the rows": lambda value: f'{{"results": [{GOOD}], "other": {{"data": {value}}}}}',
    "skipped row": lambda value: f'{{"results": [{GOOD}], "other": [{value}]}}',
    "cell": lambda value: 'person;text;data\nodile;One.;"{}"\n'.format(value.replace('"', '""')),
}
EXCESSES = {
    "deep": ("[" * 2_000 + "]" * 2_000, "nested_too_deep"),
    "many": ("[" + "{}," * 20_000 + "{}]", "item_too_large"),
    "long": ('"' + "a" * 4 * MEGABYTE + '"', "item_too_large"),
}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(item_limits, "MOST_BYTES", MEGABYTE // 4)
    monkeypatch.setattr(item_limits, "MOST_VALUES", 10_000)


class Watched(io.BytesIO):
    """A file that knows how far it was read in one go."""

    furthest = 0

    def close(self):
        self.furthest = self.furthest if self.closed else max(self.furthest, self.tell())


def rows_in(content, file=None):
    return [row for _, row in rows_of(Document("file", lambda: file or io.BytesIO(content.encode())))]


@pytest.mark.parametrize("excess", EXCESSES)
@pytest.mark.parametrize("place", PLACES)
def test_an_excess_is_refused_wherever_it_stands_and_the_rest_is_not_read(place, excess):
    value, code = EXCESSES[excess]
    content = PLACES[place](value) + " " * 2 * MEGABYTE
    file = Watched(content.encode())

    with pytest.raises(TooLarge, match="file cannot be read") as refused:
        rows_in(content, file)

    assert refused.value.code == code
    assert 0 < file.furthest < MEGABYTE


@pytest.mark.parametrize("place", PLACES)
def test_what_is_within_the_limits_is_read(place):
    for value in ("[" * 95 + "]" * 95, json.dumps([{}] * 9_000), json.dumps('\\"[{' * 20_000)):
        rows = rows_in(PLACES[place](value))
        assert rows
        assert all(isinstance(row, dict) for row in rows)


@pytest.mark.parametrize("layout", ["[{}]", '{{"results": [{}]}}', '{{"results": [{0}], "receipts": [{0}]}}'])
def test_the_limits_are_for_one_item_and_not_for_all(layout):
    row = {"text": "Keeps a heron.", "data": {"a": [1, 2.5, None, True, {"b": []}], "": {}}}

    assert rows_in(layout.format(",".join([json.dumps(row)] * 4_000))) == [row] * 4_000


@pytest.mark.parametrize("row", ["a," * 20_000, '"a\n",' * 20_000, '"' + ("a" * 999 + "\n") * 4_000])
def test_a_csv_row_is_one_item_however_many_lines_it_takes(row):
    with pytest.raises(TooLarge, match="row at line 3"):
        rows_in(f"person,text\nodile,One.\n{row}\n")


def test_a_zip_is_refused_for_a_file_that_is_only_looked_at():
    files = {"good.json": f"[{GOOD}]", "other.json": f"[{EXCESSES['many'][0]}]"}
    documents = [Document(name, lambda text=text: io.BytesIO(text.encode()), True) for name, text in files.items()]

    with pytest.raises(TooLarge, match=r"other\.json"):
        recognise(documents, None)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_that_cannot_be_unpacked_a_little_at_a_time_is_refused(load, method):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        archive.writestr("export.json", f"[{GOOD}]")

    with pytest.raises(Invalid, match="unpack it first"):
        load(content.getvalue())


@pytest.mark.parametrize("layout", ["[{}]", "{}"])
def test_the_limits_are_exact_and_the_same_for_every_reader(layout):
    def row(value):
        return layout.format(f'{{"data": {value}}}')

    assert rows_in(row("[" * 99 + "]" * 99))
    assert rows_in(row([0] * 9_998))
    for value in ("[" * 100 + "]" * 100, [0] * 9_999):
        with pytest.raises(TooLarge):
            rows_in(row(value))


def test_only_the_first_bad_part_of_a_long_list_is_reported():
    with pytest.raises(Invalid, match=r"^turns\.0\.\w+: [^;]*\.$"):
        parse_line(
            {"type": "conversation", "id": "c", "turns": [{"turn": 1, "role": "user"}] * 50}, default_person="odile"
        )
    with pytest.raises(ValueError, match=r"^1 validation error"):
        claude.Memories.model_validate({"memory_files": [1] * 50})


@pytest.mark.parametrize(("excess", "words"), [("deep", "more than 100 levels"), ("many", "larger than 64 MB")])
def test_the_upload_page_says_which_limit(odile, settings, tmp_path, work, excess, words):
    settings.UPLOADS = tmp_path / "uploads"
    browser = signed_in(odile)
    content = zipped({"export.json": PLACES["array"](EXCESSES[excess][0])})

    address = browser.post("/import", {"files": SimpleUploadedFile("export", content)}).url
    work()

    assert words in words_of(browser.get(address))
