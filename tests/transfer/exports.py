"""Small invented exports, in other products' shapes."""

import io
import json
import zipfile

NOON = 1767268800  # 1 January 2026


def message(role, text, *, kind="text", name=None, to="all", **metadata):
    content = {
        "content_type": kind,
        "parts": [text],
        "model_set_context": text if kind == "model_editable_context" else None,
    }
    return {
        "author": {"role": role, "name": name},
        "recipient": to,
        "content": content,
        "create_time": NOON,
        "metadata": metadata,
    }


def saved(text, **reply):
    return [
        message("assistant", text, to="bio", model_slug="a-model"),
        message("tool", "Model set context updated.", name="bio", **reply),
    ]


def chat(id_, *messages, abandoned=()):
    mapping = {"0": {"parent": None, "message": None}}
    for number, each in enumerate(messages, start=1):
        mapping[str(number)] = {"parent": str(number - 1), "message": each}
    for number, each in enumerate(abandoned):
        mapping[f"old{number}"] = {"parent": f"old{number - 1}" if number else "0", "message": each}
    return {
        "id": id_,
        "title": f"About {id_}",
        "current_node": str(len(messages)),
        "mapping": dict(reversed(mapping.items())),
    }


CHATGPT = [
    chat(
        "herons",
        message(
            "assistant",
            "1. [2025-11-04]. Plays the oboe.\n\n2. [2025-11-05]. Keeps a heron.",
            kind="model_editable_context",
        ),
        message("user", "Hidden", is_visually_hidden_from_conversation=True),
        message("user", "My heron is Quillon."),
        message("assistant", ""),
        *saved("Keeps a heron."),
        message("assistant", "Noted."),
        *saved("Forget the bicycle."),
        *saved("Declined.", pending_memory_info={"confirm_result": False}),
        abandoned=[message("user", "My stork."), *saved("Keeps a stork.")],
    ),
    chat("tea", message("user", "Oolong, always."), *saved("Drinks oolong.")),
    chat("weather", message("user", "Will it drizzle?")),
]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, value if isinstance(value, str) else json.dumps(value, indent=1))
    return content.getvalue()
