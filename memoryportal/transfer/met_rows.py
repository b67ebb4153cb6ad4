"""What has become of the rows and ids that imports have met, whether earlier ones or this one."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from memoryportal.accounts.models import Person
from memoryportal.core.holdings import Holdings
from memoryportal.core.records import HeldVersion
from memoryportal.core.write_rules import Fate, Precedent
from memoryportal.deletion.models import DeletedVersion
from memoryportal.memories.loading import load
from memoryportal.transfer.lines import MemoryLine
from memoryportal.transfer.models import ImportedRow
from memoryportal.transfer.row_marks import label_of


class MetRows:
    def __init__(self, person: Person) -> None:
        self._person = person
        self._by_mark: dict[bytes, str | None] = {}  # The id of the version that it came to, unless it was suppressed.
        self._by_label: dict[bytes, list[str]] = defaultdict(list)  # Oldest first.
        self._deleted: set[str] = set()

    def load(self, holdings: Holdings, lines: Sequence[MemoryLine], rows: Sequence[ImportedRow]) -> None:
        """All that bears on those lines. The versions go into the holdings."""
        stored, labels = ImportedRow.objects.of(self._person), set(filter(None, map(self._label_named, lines)))
        met = stored.filter(fingerprint__any=[row.fingerprint for row in rows]).values_list("fingerprint", "version_id")
        self._by_mark |= {bytes(mark): id_ for mark, id_ in met}
        if unknown := labels - self._by_label.keys():
            labelled = stored.filter(label__any=unknown).exclude(version_id=None).order_by("pk")
            for label, id_ in labelled.values_list("label", "version_id"):
                self._by_label[bytes(label or b"")].append(str(id_))
        if exported := list(filter(None, map(_exported_id, lines))):
            gone = DeletedVersion.objects.of(self._person).filter(public_id__any=exported)
            self._deleted.update(gone.values_list("pk", flat=True))
        came_to = [*(id_ for _, id_ in met), *(id_ for label in labels for id_ in self._by_label.get(label, ()))]
        if ids := [*filter(None, came_to), *exported]:
            load(self._person, holdings, ids=ids)

    def note(self, row: ImportedRow) -> None:
        self._by_mark[bytes(row.fingerprint)] = row.version_id
        if row.label and row.version_id:
            self._by_label[bytes(row.label)].append(row.version_id)

    def precedent(self, holdings: Holdings, line: MemoryLine, row: ImportedRow, now: datetime) -> Precedent:
        def fate(ids: Sequence[str | None]) -> Fate | None:
            return (Fate.HELD if _newest_live(holdings, ids, now) else Fate.DELETED) if ids else None

        mark, own_id = bytes(row.fingerprint), _exported_id(line)
        return Precedent(
            row=fate([self._by_mark[mark]] if mark in self._by_mark else []),
            version=fate([own_id] if own_id in self._deleted or own_id in holdings.versions else []),
            record=fate(self._came_to(line) if line.record_id else []),
        )

    def named_by(self, holdings: Holdings, line: MemoryLine, now: datetime) -> HeldVersion | None:
        return _newest_live(holdings, self._came_to(line), now)

    def _came_to(self, line: MemoryLine) -> list[str]:
        return self._by_label.get(self._label_named(line) or b"", [])

    def _label_named(self, line: MemoryLine) -> bytes | None:
        name = line.record_id or line.supersedes
        return label_of(self._person, name) if name else None


def _exported_id(line: MemoryLine) -> str | None:
    """In an export of this very account, it is a version's own."""
    return line.id if line.record_id else None


def _newest_live(holdings: Holdings, ids: Sequence[str | None], now: datetime) -> HeldVersion | None:
    return next(filter(None, (holdings.find(id_, now) for id_ in reversed(ids) if id_)), None)
