"""Half an emoji and NUL are not text. This rewrites them, escaped or raw, before a JSON parser meets them."""

import io
import re
from typing import IO, Any

_ESCAPES = re.compile(
    rb"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    rb"|(?P<half>\\u[dD][89a-fA-F][0-9a-fA-F]{2})|(?P<nul>\\u0000|\x00{1,12})"
    rb"|(?P<raw_half>\xed[\xa0-\xbf][\x80-\xbf]|\xf0\x9f[\x80-\xbf]?+(?![\x80-\xbf]))"
)
_LONGEST = len(rb"\ud83d\ude00")
_MENDED = {"half": rb"\ufffd", "raw_half": "\ufffd".encode(), "nul": b""}
_SURE_TO_BE_REFUSED = {"half": rb"\u0000"}  # A parser would lose the file over it, or make another letter of it.


class Rewriter:
    """Another product's text is mended, since nobody can ask for it again. In our own file, the row is refused."""

    def __init__(self, *, mends: bool) -> None:
        self._replacements = _MENDED if mends else _SURE_TO_BE_REFUSED
        self._held = b""

    def feed(self, chunk: bytes, *, is_last: bool) -> bytes:
        """It holds back an end that may be part of an escape."""
        data, parts, done = self._held + chunk, [], 0
        cut = len(data) if is_last else max(len(data) - _LONGEST, 0)
        for found in _ESCAPES.finditer(data):
            if found.start() >= cut:
                break
            if found.lastgroup in self._replacements:
                parts += [data[done : found.start()], self._replacements[found.lastgroup]]
                done = found.end()
            cut = max(cut, found.end())
        self._held = data[cut:]
        return b"".join([*parts, data[done:cut]])


class Rewritten(io.RawIOBase):
    """The rest of a file, rewritten as it is read."""

    def __init__(self, file: IO[bytes], *, mends: bool) -> None:
        self._file, self._rewriter, self._ready = file, Rewriter(mends=mends), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)):
            chunk = self._file.read(len(buffer))
            self._ready = io.BytesIO(ready := self._rewriter.feed(chunk, is_last=not chunk))
            if not (chunk or ready):
                break
        return count
