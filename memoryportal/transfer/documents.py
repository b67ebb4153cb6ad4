"""The files of an import, with each zip opened up. Any of them can be read again from its start."""

import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from memoryportal.core.errors import Invalid, TooLarge

LARGEST_IMPORT = 4 * 1024**3
MOST_JSON_FILES = 10_000
MOST_INNER_ZIPS = 200  # Each is unpacked to a file that stays open.
# zipfile unpacks bzip2 and LZMA with no bound on one read, so a kilobyte of them can fill the memory.
_STREAMED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_TABLES = (".csv", ".tsv")
_READ = (".json", ".jsonl", ".ndjson", *_TABLES, ".zip")
# Opens a file for one pass over it. The command line's opener shows a progress bar.
Opener = Callable[[Path], AbstractContextManager[IO[bytes]]]
Opening = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass
class _Usage:
    """What one zip has unpacked to so far, with all the zips inside it."""

    name: str
    size: int = 0
    files: int = 0
    zips: int = 0


@dataclass(frozen=True)
class Document:
    name: str
    open: Opening
    in_zip: bool = False
    is_foreign: bool = True  # Until it proves to be our own data file.
    unpack: Callable[[], list["Document"]] | None = None  # Set for a zip in a zip, which may be only an attachment.

    @property
    def is_table(self) -> bool:
        return self.name.lower().endswith(_TABLES)


def open_plainly(path: Path) -> IO[bytes]:
    return path.open("rb")


def documents_in(paths: Iterable[Path], opener: Opener) -> list[Document]:
    documents = []
    for path in paths:
        if not path.is_file():
            raise Invalid(f"{path} is not a file; an import reads it twice, so name a folder's files, and no pipe.")
        with path.open("rb") as file:
            if file.read(4) in (b"PK\x03\x04", b"PK\x05\x06"):
                documents += _members(path.name, file, partial(opener, path), _Usage(path.name))
            elif path.stat().st_size > LARGEST_IMPORT:
                raise TooLarge(f"{path.name} is larger than 4 GB; split it into several files.")
            else:
                documents.append(Document(path.name, partial(opener, path)))
    return documents


def _members(zip_name: str, file: IO[bytes], opening: Opening, used: _Usage) -> list[Document]:
    """zipfile never unpacks more than a member's stated size, so those sizes can be trusted."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise Invalid(
            f"{zip_name} is a zip that is cut short or damaged; download it again.", code="cut_short"
        ) from None
    names = {each.filename for each in members if each.filename.lower().endswith(_READ)}
    names = {name for name in names if not name.startswith("__MACOSX/")}
    used.size += sum(member.file_size for member in members)
    used.files += len(names)
    if used.size > LARGEST_IMPORT:
        raise TooLarge(
            f"{used.name} unpacks to more than 4 GB; unpack it yourself and import its JSON files.",
            code="unpacks_too_large",
        )
    if any(member.flag_bits & 1 for member in members):
        raise Invalid(f"{zip_name} is locked with a password; unpack it first.")
    if any(member.filename in names and member.compress_type not in _STREAMED_METHODS for member in members):
        raise Invalid(f"{zip_name} is packed in an unusual way; unpack it first.", code="unusual_zip")
    if used.files > MOST_JSON_FILES:
        raise TooLarge(f"{used.name} holds more than 10,000 JSON files; import those that you need.")
    opened = {name: partial(_member, opening, name) for name in sorted(names)}
    return [
        Document(name, each, in_zip=True, unpack=partial(_inner, name, each, used) if _is_zip(name) else None)
        for name, each in opened.items()
    ]


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


class _Unpacked:
    """A zip is read from its end, which a packed member cannot give quickly. The copy has no name on the disk."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115  (it lasts as long as its documents)
        weakref.finalize(self, self.file.close)

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(self.file)


def _inner(name: str, opening: Opening, used: _Usage) -> list[Document]:
    used.zips += 1
    if used.zips > MOST_INNER_ZIPS:
        raise TooLarge(f"{used.name} holds more than 200 zips; unpack it, and import those that you need.")
    copy = _Unpacked()
    with opening() as packed:
        shutil.copyfileobj(packed, copy.file)
    return _members(name, copy.file, copy.open, used)


@contextmanager
def _member(opening: Opening, name: str) -> Iterator[IO[bytes]]:
    damaged = Invalid("its zip is damaged, or packed in an unusual way; unpack it first.", code="cut_short")
    with opening() as file, ExitStack() as opened:
        try:
            member = opened.enter_context(opened.enter_context(zipfile.ZipFile(file)).open(name))
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, KeyError):
            raise damaged from None
        try:
            yield member
        except (zipfile.BadZipFile, zlib.error, EOFError):
            raise damaged from None
