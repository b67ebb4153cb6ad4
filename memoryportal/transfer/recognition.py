"""Tells a format by the shape of its first rows, and never by a file's name."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from memoryportal.core.errors import Invalid
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats import chatgpt, chatgpt_list, claude, data_file, mcp_memory, mem0, openwebui
from memoryportal.transfer.formats.foreign import Row
from memoryportal.transfer.lines import Line, Note, Place, parse_line
from memoryportal.transfer.rows import Rows, is_json, rows_of

OURS = "memoryportal"
ROWS_LOOKED_AT = 20
MOST_LEVELS_OF_ZIPS = 3


@dataclass(frozen=True)
class Format:
    kind_of: Callable[[Row], str | None]  # Which of the format's kinds of file has such rows, if any.
    read: Callable[[Mapping[str, Sequence[Document]]], Rows]


FORMATS = {
    "chatgpt": Format(chatgpt.kind_of, chatgpt.read),
    "claude": Format(claude.kind_of, claude.read),
    "mem0": Format(mem0.kind_of, mem0.read),
    "openwebui": Format(openwebui.kind_of, openwebui.read),
    "mcp-memory": Format(mcp_memory.kind_of, mcp_memory.read),
    OURS: Format(data_file.kind_of, data_file.read),  # After the others, because it asks the least of a row.
    "chatgpt-list": Format(lambda row: None, chatgpt_list.read),
}


@dataclass(frozen=True)
class Source:
    format: str
    documents: Mapping[str, Sequence[Document]]  # By kind.
    passed_over: Sequence[str] = ()  # Files that were named, and hold nothing to import.

    def lines(self, *, default_person: str | None) -> Iterator[tuple[Place, Line | Invalid | Note]]:
        for name in self.passed_over:
            yield (
                Place(name, 1),
                Note(f"{name} is no part of this export, or cannot be read, and was left out.", "empty_file"),
            )
        for place, row in FORMATS[self.format].read(self.documents):
            try:
                line = row if isinstance(row, Invalid | Note) else parse_line(row, default_person=default_person)
            except Invalid as problem:
                line = problem
            yield place, line


def recognise(documents: Sequence[Document], asked: str | None) -> Source:
    if asked == "chatgpt-list" and any(document.in_zip or is_json(document) for document in documents):
        raise Invalid("This is an export, not a pasted list; import it as a file, with no --format.", code="not_a_list")
    if asked == "chatgpt-list":
        return Source(asked, {"rows": documents})
    for _level in range(MOST_LEVELS_OF_ZIPS):  # Beside an export, a zip is an attachment, and is not opened.
        zips, documents = [each for each in documents if each.unpack], [each for each in documents if not each.unpack]
        if not zips or any(_holds_content(each) for each in documents if each.in_zip):
            source = Source(asked, {"rows": documents}) if asked == OURS else _source_of(documents, asked)
            return replace(source, passed_over=[*source.passed_over, *(each.name for each in zips)])
        documents += [inner for each in zips if each.unpack for inner in each.unpack()]
    raise Invalid("These zips are packed inside each other too deeply; unpack them first.", code="unusual_zip")


def _holds_content(document: Document) -> bool:
    return _identify(document, list(FORMATS))[1] not in ("", "empty", "account")


def _source_of(documents: Sequence[Document], asked: str | None) -> Source:
    by_format: dict[str, dict[str, list[Document]]] = defaultdict(lambda: defaultdict(list))
    unknown, damaged = [], []
    for document in documents:
        name, kind = _identify(document, [asked] if asked else list(FORMATS))
        if document.in_zip and not (is_json(document) or (document.is_table and kind == "rows")):
            damaged.append(document.name)
        elif name and not (kind == "empty" and document.in_zip):
            by_format[name][kind].append(document)
        elif not document.in_zip:
            unknown.append(document.name)
    others = [name for name in by_format if name != OURS or by_format[name].keys() != {"empty"}]
    if OURS in others and others[1:] and all(document.in_zip for document in by_format[OURS]["rows"]):
        others.remove(OURS)  # Another product's zip has further files, and some have a field named text.
        damaged += [document.name for document in by_format[OURS]["rows"] if document.is_table]
    with_chats = [name for name in others if "chats" in by_format[name]]
    if len(with_chats) == 1 and all(document.in_zip for document in documents):  # The rest were attached to them.
        attached = [by_format[name] for name in others if name not in with_chats]
        others, damaged = (
            with_chats,
            damaged + [each.name for kinds in attached for kind in kinds.values() for each in kind],
        )
    if len(others) > 1:
        raise Invalid(
            f"These files are of several formats ({', '.join(others)}); import each by itself.", code="mixed_formats"
        )
    if others:
        if unknown and others == [OURS]:
            raise _unknown_kind(unknown[0], asked)
        return Source(others[0], by_format[others[0]], unknown + damaged)
    for table in (document for document in documents if document.is_table and document.name in damaged):
        next(rows_of(table), None)  # It says what is wrong with it.
    if unknown or not by_format:
        raise _unknown_kind(unknown[0] if unknown else "What the zip holds", asked)
    return Source(OURS, {"rows": []})


def _identify(document: Document, candidates: Sequence[str]) -> tuple[str | None, str]:
    rows = 0
    try:
        for _, row in islice(rows_of(document), ROWS_LOOKED_AT):
            rows += 1
            for name in candidates if isinstance(row, dict) else []:
                if kind := FORMATS[name].kind_of(row):
                    return name, kind
            if isinstance(row, Invalid) and row.code == "bad_cells":
                return OURS, "rows"
            if isinstance(row, Invalid) and rows == 1 and _is_only_row(document):
                raise Invalid(
                    f"{document.name} is not valid JSON; it may be cut short, so export it again.", code="cut_short"
                )
    except Invalid as problem:
        if not document.in_zip or problem.code == "cut_short":
            raise

    return (None, "") if rows else (OURS, "empty")


def _is_only_row(document: Document) -> bool:
    return len(list(islice(rows_of(document), 2))) == 1


def _unknown_kind(name: str, asked: str | None) -> Invalid:
    if asked:
        return Invalid(
            f"{name} is not in the format {asked}; leave --format out to have it recognised.", code="unknown_kind"
        )
    known = "our data file, or from ChatGPT, Claude, Mem0, Open WebUI or the MCP memory server"
    return Invalid(f"{name} is of an unknown kind; it must be {known}.", code="unknown_kind")
