"""The files of an import, with each zip opened up. Any of them can be read again from its start."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from memoryportal.core.errors import Invalid, TooLarge

LARGEST_IMPORT = 4 * 1024**3
MOST_JSON_FILES = 10_000
# zipfile unpacks bzip2 and LZMA with no bound on one read, so a kilobyte of them can fill the memory.
_STREAMED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# Opens a file for one pass over it. The command line's opener shows a progress bar.
Opener = Callable[[Path], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Document:
    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    in_zip: bool = False


def open_plainly(path: Path) -> IO[bytes]:
    return path.open("rb")


def documents_in(paths: Iterable[Path], opener: Opener) -> list[Document]:
    documents = []
    for path in paths:
        if not path.is_file():
            raise Invalid(f"{path} is not a file; an import reads it twice, so it cannot be a folder or a pipe.")
        with path.open("rb") as file:
            is_zip = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        if is_zip:
            documents += [
                Document(name, partial(_member, path, name, opener), in_zip=True) for name in _json_files(path)
            ]
        elif path.stat().st_size > LARGEST_IMPORT:
            raise TooLarge(f"{path.name} is larger than 4 GB; split it into several files.")
        else:
            documents.append(Document(path.name, partial(opener, path)))
    return documents


def _json_files(path: Path) -> list[str]:
    """zipfile never unpacks more than a member's stated size, so those sizes can be trusted."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise Invalid(
            f"{path.name} is a zip that is cut short or damaged; download it again.", code="cut_short"
        ) from None
    if sum(member.file_size for member in members) > LARGEST_IMPORT:
        raise TooLarge(
            f"{path.name} unpacks to more than 4 GB; unpack it yourself and import its JSON files.",
            code="unpacks_too_large",
        )
    if any(member.flag_bits & 1 for member in members):
        raise Invalid(f"{path.name} is locked with a password; unpack it first.")
    names = {member.filename for member in members if member.filename.lower().endswith((".json", ".jsonl"))}
    if any(member.filename in names and member.compress_type not in _STREAMED_METHODS for member in members):
        raise Invalid(f"{path.name} is packed in an unusual way; unpack it first.", code="unusual_zip")
    if len(names) > MOST_JSON_FILES:
        raise TooLarge(f"{path.name} holds more than 10,000 JSON files; import those that you need.")
    return sorted(names)


@contextmanager
def _member(path: Path, name: str, opener: Opener) -> Iterator[IO[bytes]]:
    try:
        with opener(path) as file, zipfile.ZipFile(file) as archive, archive.open(name) as member:
            yield member
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise Invalid("its zip is damaged, or packed in an unusual way; unpack it first.", code="cut_short") from None
