import io
import json
import zipfile

import pytest

from memoryportal.core.errors import Invalid, Refusal
from memoryportal.memories.models import Version
from memoryportal.transfer import documents
from tests.clients import ok, signed_in, tables_containing, words_of
from tests.transfer.exports import CHATGPT, NOON, chat, message, saved, zipped


def held(api, *fields):
    def field(record, name):
        return (record["evidence"] or {}).get(name) if name in ("quote", "turn") else record[name]

    return {
        record["text"]: tuple(field(record, name) for name in fields) for record in ok(api.get("/memory"))["records"]
    }


def turns(api, id_):
    return [turn["text"] for turn in ok(api.get(f"/conversations/{id_}"))["turns"]]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(CHATGPT),
        "\ufeff" + json.dumps({"conversations": CHATGPT}, indent=2),
        "\n".join(map(json.dumps, CHATGPT)),
        zipped(
            {
                "x/a.json": CHATGPT[:1],
                "x/b.json": CHATGPT[1:],
                "other.json": [{"text": "No"}],
                "empty.json": [],
                "chat.html": "<p>",
            }
        ),
    ],
    ids=["array", "wrapped", "lines", "zip"],
)
def test_chatgpt(load, hers, odile, content):
    report = load(content, person="odile")

    assert (report.format, report.conversations, report.imported, report.duplicates) == ("chatgpt", 3, 3, 1)
    assert [problem.code for problem in report.errors] == ["forget_request", "not_saved", "edited_away"]
    assert held(hers, "derivation", "quote", "written_by", "written_at") == {
        "Keeps a heron.": ("unknown", "My heron is Quillon.", "a-model", "2026-01-01T12:00:00Z"),
        "Drinks oolong.": ("unknown", "Oolong, always.", "a-model", "2026-01-01T12:00:00Z"),
        "Plays the oboe.": ("unknown", None, None, "2025-11-04T00:00:00Z"),
    }
    assert turns(hers, "herons") == ["My heron is Quillon.", "Noted."]
    assert "origin not recorded (imported from ChatGPT)" in words_of(signed_in(odile).get("/"))


def test_a_memory_never_quotes_a_turn_that_was_edited_between_two_exports(load, hers):
    load(json.dumps(chat("c", message("user", "A stork."))), person="odile")

    load(json.dumps(chat("c", message("user", "A heron."), *saved("Keeps a heron."))), person="odile")

    assert held(hers, "evidence") == {"Keeps a heron.": (None,)}


def test_a_pasted_list(load, hers):
    load(
        "Saved memories\n```\n\n- Rows.\n2. [2025-11-04]. Sings.\n3.5 km a day.\nrows\n```",
        person="odile",
        format="chatgpt-list",
    )

    assert held(hers, "written_at") == {"Rows.": (None,), "Sings.": ("2025-11-04T00:00:00Z",), "3.5 km a day.": (None,)}


def test_claude(load, user_token):
    def said(id_, parent, sender, text):
        blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": text}]
        return {
            "uuid": id_,
            "parent_message_uuid": parent,
            "sender": sender,
            "content": blocks,
            "created_at": f"2026-01-0{id_}T00:00:00Z",
        }

    messages = [
        said("1", "0", "human", "Knots?"),
        said("2", "1", "assistant", "Old"),
        said("3", "1", "assistant", "Bowline."),
    ]
    file = {"content": "---\nname: x\n---\n- [stated] Rows\n- [inferred] Sails", "updated_at": "2026-02-01T05:30:00Z"}
    load(
        zipped(
            {
                "a.json": [
                    {"uuid": "c", "account": {"uuid": "u"}, "chat_messages": messages},
                    {"uuid": "d", "chat_messages": []},
                ],
                "b.json": {
                    "account_uuid": "u",
                    "conversations_memory": "**Work**\n\nDraws maps\nby hand.",
                    "memory_files": [file],
                },
                "c.json": [{"uuid": "u", "email_address": "odile@pellam.example"}],
            }
        )
    )

    her = user_token("odile@pellam.example")
    assert held(her, "derivation") == {"Draws maps by hand.": ("unknown",), "Rows": ("stated",), "Sails": ("inferred",)}
    assert turns(her, "c") == ["Knots?", "Bowline."]


def test_mem0_metadata_under_the_reserved_key_is_left_out_with_a_note(load, hers):
    report = load([{"id": "a", "memory": "Rows.", "user_id": "odile", "metadata": {"mem0": 1, "boat": 2}}])

    assert [note.code for note in report.notes] == ["reserved_key"]
    assert [each["metadata"] for each in ok(hers.get("/memory"))["records"]] == [{"boat": 2}]


def test_mem0_with_its_history_and_a_later_export(load, hers):
    def change(id_, event, old, new, month):
        return {
            "memory_id": id_,
            "event": event,
            "old_memory": old,
            "new_memory": new,
            "updated_at": f"2025-0{month}-01T00:00:00Z",
        }

    def row(id_, text, **fields):
        return {"id": id_, "memory": text, "user_id": "odile", "created_at": "2025-03-01T00:00:00Z", **fields}

    history = [
        change("1", "UPDATE", "Lille", "Ghent", 3),
        change("1", "ADD", None, "Porto", 1),
        change("1", "UPDATE", "Porto", "Lille", 2),
        change("4", "DELETE", "Scooter", None, 1),
    ]
    rows = [
        row("1", "Ghent"),
        row("3", "10 km", synthesized=True),
        row("2", "5 km", replaced_by="3"),
        row("4", "Scooter"),
        row("5", "Scooter", user_id=None),
        row("6", "Scooter", expiration_date="2020-01-01"),
        {"id": 7},
    ]

    report = load(zipped({"h.json": history, "m.json": {"results": rows, "next": "…"}}))

    assert (report.imported, report.skipped, len(report.notes), tables_containing("Scooter")) == (2, 4, 1, set())
    assert {
        text: (how, earlier["text"]) for text, (how, earlier) in held(hers, "derivation", "updated_from").items()
    } == {"Ghent": ("unknown", "Lille"), "10 km": ("inferred", "5 km")}
    load(json.dumps([row("1", "Oslo", updated_at="2025-04-01T00:00:00Z")]))
    versions = hers.record(ok(hers.get("/memory", q="Oslo"))["records"][0])["versions"]
    assert [(version["text"], version["written_at"][:7]) for version in versions] == [
        ("Ghent", "2025-03"),
        ("Lille", "2025-02"),
        ("Porto", "2025-01"),
    ]


def test_open_webui(load, hers):
    def row(text, by, *, edited=0, chat_id="c"):
        meta = {"created_by": by, "chat_id": chat_id, "message_id": "2", "model": "m"}
        return {
            "id": text,
            "user_id": "odile",
            "content": text,
            "created_at": NOON,
            "updated_at": NOON + edited,
            "meta": meta,
        }

    messages = {
        "2": {"parentId": "1", "role": "assistant", "content": '<details type="reasoning">Hm</details>\nA fern.'},
        "1": {"parentId": None, "role": "user", "content": "It faces north."},
    }
    rows = [
        row("Tool", "tool"),
        row("Review", "background_review"),
        row("Manual", "manual"),
        row("Edited", "tool", edited=1),
        row("Lost", "tool", chat_id="x"),
    ]

    load(
        zipped(
            {
                "m.json": rows,
                "c.json": [
                    {
                        "id": "c",
                        "user_id": "odile",
                        "chat": {"id": "", "history": {"currentId": "2", "messages": messages}},
                    }
                ],
            }
        )
    )

    assert held(hers, "source_conversation", "turn", "written_by") == {
        "Tool": ("c", 1, "m"),
        "Review": ("c", None, "m"),
        "Manual": (None, None, None),
        "Edited": (None, None, "m"),
        "Lost": (None, None, "m"),
    }
    assert turns(hers, "c") == ["It faces north.", "A fern."]


def test_the_mcp_memory_server(load, hers):
    lines = [
        {"type": "entity", "name": "Quillon", "observations": ["Is a heron"]},
        {"type": "relation", "from": "Quillon", "relationType": "eats", "to": "Eels"},
    ]

    report = load("\n".join(map(json.dumps, lines)) + '\n{"type": "ent', person="odile")

    assert (set(hers.texts()), [problem.line for problem in report.errors]) == (
        {"Quillon: Is a heron", "Quillon eats Eels"},
        [3],
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(CHATGPT)[:-40], "cut short"),
        (json.dumps(CHATGPT[0])[:-40], "cut short"),
        (json.dumps({"conversations": CHATGPT})[:-40], "cut short"),
        (zipped({"a.json": CHATGPT})[:-40], "cut short"),
        (zipped({"a.json": CHATGPT, "b.json": json.dumps(CHATGPT)[:-40]}), "cut short"),
        (zipped({"a.json": CHATGPT, "padding": " " * 100_000}), "unpacks to more than 4 GB"),
        (zipped({"a.txt": "Hello"}), "unknown kind"),
        (zipped({"a.json": CHATGPT, "b.json": [{"chat_messages": []}]}), "several formats"),
        ('[{"colour": "red"}]', "unknown kind"),
        (json.dumps(CHATGPT), "--person"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_file_is_refused_by_cause_with_nothing_stored(load, monkeypatch, content, cause):
    monkeypatch.setattr(documents, "LARGEST_IMPORT", 100_000)

    with pytest.raises(Refusal, match=cause):
        load(content, person=None if cause == "--person" else "odile")

    assert not Version.unscoped.exists()


def test_an_export_is_not_read_as_a_pasted_list(load):
    with pytest.raises(Invalid, match="not a pasted list"):
        load('[\n {"memory": "Likes tea."}\n]', person="odile", format="chatgpt-list")


def test_a_file_in_a_zip_that_is_no_json_is_named(load):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("good.jsonl", '{"person": "odile", "text": "Likes tea."}')
        files.writestr("bad.json", b"\0" * 100)

    report = load(archive.getvalue())

    assert (report.imported, [note.file for note in report.notes]) == (1, ["bad.json"])
