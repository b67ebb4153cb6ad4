"""Other products' exports, damaged as people have found them."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryportal.conversations.models import Turn
from memoryportal.core.errors import Refusal
from memoryportal.memories.models import Version
from memoryportal.transfer import documents
from memoryportal.transfer.broken_escapes import Rewriter
from memoryportal.transfer.formats.markers import without_markers
from memoryportal.transfer.formats.trees import Links, shown_branch
from memoryportal.transfer.recognition import recognise
from tests.clients import ok

CASES = Path(__file__).with_name("cases")
EXPECTED = json.loads((CASES / "expected.json").read_text())


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def stored():
    return sorted(Version.unscoped.values_list("text", flat=True))


@pytest.mark.parametrize("name", EXPECTED)
def test_each_case(load, hers, name):
    load((CASES / name).read_bytes(), person="odile")

    records, expected = ok(hers.get("/memory"))["records"], EXPECTED[name]
    assert stored() == sorted(expected.get("memories", []))
    for conversation, texts in expected.get("turns", {}).items():
        assert [turn["text"] for turn in ok(hers.get(f"/conversations/{conversation}"))["turns"]] == texts
    assert not any(words in json.dumps(records) for words in expected.get("never_quoted", []))


@pytest.mark.parametrize("wrap", ["{}\n", "[{}]"])
def test_damaged_text_is_mended_in_their_files_and_refused_in_ours(load, wrap):
    text = r"Half \ud83d\u2026 whole \ud83d\ude00\u0000 \\ud83d"

    load(wrap.format(f'{{"id": "1", "user_id": "odile", "memory": "{text}"}}'))
    with pytest.raises(Refusal, match="Nothing was stored"):
        load(wrap.format(r'{"person": "odile", "text": "Half \ud83d\u2026"}'))

    assert stored() == ["Half \ufffd… whole 😀 \\ud83d"]


@given(
    st.lists(st.sampled_from([rb"\ud83d", rb"\ude00", rb"\\", rb"\u0000", b"u0000", b"a"]), max_size=12),
    st.integers(1, 20),
)
def test_escapes_are_mended_wherever_a_read_ends(parts, size):
    whole, rewriter = b"".join(parts), Rewriter(mends=True)
    pieces = [rewriter.feed(whole[at : at + size], is_last=False) for at in range(0, len(whole), size)]

    wanted = json.loads(b'"%s"' % whole).encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")
    assert json.loads(b'"%s"' % b"".join([*pieces, rewriter.feed(b"", is_last=True)])) == wanted


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ("Noon 【4:0†tides.pdf】【1†L1-L5】.", "Noon ."),
        ("【重要】 stays", "【重要】 stays"),
        (
            'See \ue200product_entity\ue202["turn0product1","The Oar"]\ue201\ue200cite\ue202turn0search1\ue201.',
            "See The Oar.",
        ),
        ("At noon. :contentReference[oaicite:0]{index=0}", "At noon."),
        ("Cut \ue200entity\ue202[", "Cut entity["),
    ],
)
def test_markers(marked, shown):
    assert without_markers(marked).replace(" .", ".") == shown.replace(" .", ".")


def chain(**changes):
    nodes = {
        name: Links(parent, [child], role, time)
        for time, (parent, name, child, role) in enumerate(
            zip([None, *"abc"], "abcd", [*"bcd", None], ["user", "assistant"] * 2, strict=True), 1
        )
    }
    return {
        name: node._replace(**changes.get(name, {}))
        for name, node in nodes.items()
        if changes.get(name) != {"role": "gone"}
    }


@pytest.mark.parametrize(
    ("nodes", "current", "branch"),
    [
        (chain(), "b", "ab"),
        (chain(), "nowhere", "abcd"),
        (chain(c={"role": "gone"}), "d", "ab-d"),
        (chain(c={"parent": "lost"}, b={"children": []}), "d", "ab-cd"),
        (chain(a={"parent": "d"}), "d", "abcd"),
        (chain(c={"parent": None}, b={"children": []}), "d", "cd"),  # An edited first message.
        ({name: node._replace(parent=None, time=None) for name, node in reversed(chain().items())}, None, "abcd"),
    ],
)
def test_the_branch_that_a_reader_would_see(nodes, current, branch):
    assert "".join(id_ or "-" for id_ in shown_branch(nodes, current)) == branch


def test_a_zip_gives_its_csv_and_names_what_it_leaves_out(load):
    graph, table = (CASES / "untyped-graph.jsonl").read_bytes(), "person;text\nodile;Rows.\n"

    load(zipped({"a/data.csv": table, "__MACOSX/a/._data.csv": b"\0\5", "read me.txt": "Hello"}))
    report = load(zipped({"memory.jsonl": graph, "data.csv": table, "upload.zip": b"PK damaged"}), person="odile")

    assert ("Rows." in stored(), {note.file for note in report.notes}) == (True, {"data.csv", "upload.zip"})
    with pytest.raises(Refusal, match="not UTF-8"):
        load(zipped({"data.csv": "person;text\nodile;Köln\n".encode("latin-1")}))


def test_zips_in_zips_share_one_limit(load, monkeypatch):
    inner = zipped({"memory.jsonl": b" " * 600})
    with pytest.raises(Refusal, match="too deeply"):
        load(zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": inner})})}))
    monkeypatch.setattr(documents, "LARGEST_IMPORT", 1_000)
    with pytest.raises(Refusal, match="unpacks to more"):
        load(zipped({"a.zip": inner, "b.zip": inner}))


@pytest.mark.parametrize(
    ("pasted", "texts"),
    [
        ("1984. was a good year\nRows\n", ["1984. was a good year", "Rows"]),
        ("1. Rows\n2. 1984. was good\n1985. was not", ["1984. was good", "1985. was not", "Rows"]),
        ("1. FC Köln fan\nRows\nSails", ["1. FC Köln fan", "Rows", "Sails"]),
    ],
)
def test_a_number_is_taken_off_only_in_a_numbered_list(load, pasted, texts):
    load(pasted, person="odile", format="chatgpt-list")

    assert stored() == texts


def test_a_stray_space_makes_no_second_person_and_mem0s_lists_are_kept(load, pellam):
    load([{"person": "odile", "text": "One."}, {"person": "odile ", "text": "Two."}])
    load([{"id": "1", "user_id": "odile", "memory": "Three.", "run_id": "r", "categories": ["food"]}])

    assert (pellam.person_set.count(), Turn.unscoped.count()) == (1, 0)
    assert Version.unscoped.get(text="Three.").metadata == {"mem0": {"run_id": ["r"], "categories": ["food"]}}


SEEDS = [path.read_bytes() for path in sorted(CASES.iterdir())] + [b'person,text,turn\r\nodile,"A, b",3\r\n']
SPLICES = st.binary(max_size=4) | st.sampled_from(
    [b"null", b"[]", b"{}", b'"', b"1e999", b"9" * 30, b"\\ud800", b"\n", b"-1"]
)
ANY_JSON = st.sampled_from([None, True, -1, 1e300, "", "n0", [], [None], {}, {"a": 1}, "\ud800"])


def with_another_value(value, data):
    if not (isinstance(value, dict | list) and value) or data.draw(st.integers(0, 7)) == 0:
        return data.draw(ANY_JSON)
    place = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[place] = with_another_value(value[place], data)
    return value


@settings(max_examples=300)
@given(st.sampled_from(SEEDS) | st.binary(max_size=40), st.sampled_from([None, None, "chatgpt-list"]), st.data())
def test_any_bytes_give_lines_or_a_clear_refusal(tmp_path, content, asked, data):
    if content.startswith(b"[\n") and content in SEEDS and data.draw(st.booleans()):
        content = json.dumps(with_another_value(json.loads(content), data)).encode()
    else:
        for _ in range(data.draw(st.integers(1, 3))):
            at = data.draw(st.integers(0, len(content)))
            content = content[:at] + data.draw(SPLICES) + content[at + data.draw(st.integers(0, 6)) :]
    (file := tmp_path / "data").write_bytes(content)

    try:
        lines = list(
            recognise(documents.documents_in([file], documents.open_plainly), asked).lines(default_person="odile")
        )
    except Refusal as refusal:
        assert refusal.detail.endswith(".") and len(refusal.detail) < 400
    else:
        assert len(lines) <= len(content)


def test_raw_damage_and_half_an_object_cost_nothing_whole(load):
    def entity(name, text=b"is"):
        return b'{"type": "entity", "name": "%s", "observations": ["%s"]}' % (name, text)

    lines = [
        entity(b"A") + entity(b"B")[:-9] + entity(b"C"),
        entity(b"D", b"\xf0\x9f \xed\xa0\xbd") + b",\0\xef\xbb\xbf" + entity(b"E"),
    ]

    assert load(b"\n".join(lines), person="odile").skipped == 1
    assert stored() == ["A: is", "C: is", "D: \ufffd \ufffd", "E: is"]


def test_a_bad_time_or_an_attachment_costs_no_conversation(load):
    chats = (CASES / "parents-only.json").read_text().replace("1767000020", "1767000020000")
    attachments = zipped({"notes.json": '[{"id": "1", "memory": "Attached."}]'})

    report = load(zipped({"chats.zip": zipped({"chats.json": chats}), "files.zip": attachments}), person="odile")

    assert (Turn.unscoped.count(), stored(), [note.file for note in report.notes]) == (3, [], ["notes.json"])
