"""CSV downloads in which nobody's text can become a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from django.http import StreamingHttpResponse

_STARTS_A_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def csv_response(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> StreamingHttpResponse:
    attachment = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingHttpResponse(_lines(header, rows), content_type="text/csv; charset=utf-8", headers=attachment)


def _lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    buffer = io.StringIO()
    buffer.write("\N{BYTE ORDER MARK}")  # Without it, Excel reads UTF-8 as the local code page.
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)  # Some spreadsheets also split at semicolons and tabs.
    writer.writerow(header)
    for row in rows:
        writer.writerow(map(_as_text, row))
        if buffer.tell() > 64 * 1024:
            yield buffer.getvalue()
            buffer.seek(buffer.truncate(0))
    yield buffer.getvalue()


def unescaped(cell: str) -> str:
    """A cell of one of these downloads, as it was before it was made safe."""
    return cell[1:] if cell.startswith("'") and _as_text(cell[1:]) == cell else cell


def _as_text(value: object) -> str:
    text = "" if value is None else str(value)
    is_risky = text.lstrip("'").lstrip().startswith(_STARTS_A_FORMULA) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_risky else text
