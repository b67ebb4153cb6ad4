"""Seals the access log, and checks it against its seals.

Writing a row takes no lock and knows nothing of this. A seal names the exact ids that it covers, and remembers the
holes between them, since a row with a lower id can commit later.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from memoryportal.audit.checkpoints import Checkpoint, CheckpointFolder, Span
from memoryportal.audit.models import AccessEntry, Seal
from memoryportal.db.calls import run_sql

ROWS_A_SEAL = 10_000
HOLE_LIFE = timedelta(days=1)  # After that, its transaction is taken to have rolled back.
SEALING_LOCK = 0x7365616C

_ROWS = """
SELECT id, organisation_id, actor, subject, action, extract(epoch FROM at)::text, records_returned, via, reason_id,
       credential, details::text
FROM unnest(%(firsts)s::bigint[], %(lasts)s::bigint[]) AS span (first, last),
     LATERAL (SELECT * FROM audit_accessentry WHERE id BETWEEN span.first AND span.last
              ORDER BY id LIMIT %(limit)s) entry
ORDER BY id LIMIT %(limit)s
"""
_KEEP_IDS_ABOVE = """
SELECT setval(name, greatest(%(highest)s::bigint, pg_sequence_last_value(name), 1))
FROM CAST(pg_get_serial_sequence('audit_accessentry', 'id') AS regclass) name
"""


@dataclass
class Verdict:
    sealed: int = 0
    unsealed: int = 0
    problems: list[str] = field(default_factory=list)
    known_gaps: list[str] = field(default_factory=list)


def seal(installation_id: str) -> int:
    """Returns the number of rows sealed."""
    folder, total = CheckpointFolder(installation_id), 0
    while sealed := _seal_once(folder):
        total += sealed
    return total


@transaction.atomic
def account_for_rollback(installation_id: str, *, restored: bool = False) -> None:
    _line_up(CheckpointFolder(installation_id), restored=restored)


def verify(installation_id: str) -> Verdict:
    folder, verdict = CheckpointFolder(installation_id), Verdict()
    voided: set[int] = set()
    for number in range(max(_last_known(), folder.last_number()), 0, -1):
        checkpoint = folder.read(number)
        if checkpoint is None:
            if number not in voided:
                verdict.problems.append(f"Checkpoint {number} is missing or has been changed.")
        elif checkpoint.is_restore:
            voided.update(checkpoint.voids)
            when = f"{checkpoint.at:%Y-%m-%d %H:%M} UTC"
            verdict.known_gaps.append(f"The database was restored by {when}; rows newer than its backup were lost.")
        elif number not in voided:
            verdict.sealed += _size(checkpoint.sealed)
            if problem := _problem_with(checkpoint):
                verdict.problems.append(problem)
    verdict.unsealed = max(AccessEntry.objects.count() - verdict.sealed, 0)
    return verdict


@transaction.atomic
def _seal_once(folder: CheckpointFolder) -> int:
    last, now = _line_up(folder), timezone.now()
    rows = _rows_in([*(hole[:2] for hole in last.holes), (last.highest + 1, 2**63 - 1)])
    if not rows:
        return 0
    sealed = _spans(row[0] for row in rows)
    highest = max(last.highest, sealed[-1][1])
    open_holes = [hole for hole in last.holes if now - hole[2] < HOLE_LIFE or len(rows) == ROWS_A_SEAL]
    holes = _without([*open_holes, (last.highest + 1, highest, now)], sealed)
    _record(
        folder,
        Checkpoint(number=last.number + 1, at=now, sealed=sealed, digest=_digest(rows), highest=highest, holes=holes),
    )
    return len(rows)


def _line_up(folder: CheckpointFolder, *, restored: bool = False) -> Checkpoint:
    """Returns where sealing stands. Checkpoints that the database has never heard of mean that it went back in time."""
    run_sql("SELECT pg_advisory_xact_lock(%(key)s)", {"key": SEALING_LOCK})
    known, on_disk, now = _last_known(), folder.last_number(), timezone.now()
    last = (folder.read(on_disk) or Checkpoint(number=0, at=now)).model_copy(update={"number": max(known, on_disk)})
    unknown = [checkpoint for number in range(known + 1, on_disk + 1) if (checkpoint := folder.read(number))]
    lost = [checkpoint for checkpoint in unknown if not checkpoint.is_restore and _problem_with(checkpoint)]
    if on_disk > known:
        Seal.objects.create(number=on_disk)
        run_sql(_KEEP_IDS_ABOVE, {"highest": last.highest})
    if lost or restored:
        # Rows that survived from a lost checkpoint are sealed again.
        reopened = [(first, end, now) for checkpoint in lost for first, end in checkpoint.sealed]
        voids = [checkpoint.number for checkpoint in lost] + list(range(on_disk + 1, known + 1))
        holes = sorted({hole[:2]: hole for hole in last.holes + reopened}.values())
        last = Checkpoint(
            number=last.number + 1, at=now, highest=last.highest, holes=holes, is_restore=True, voids=voids
        )
        _record(folder, last)
    return last


def _record(folder: CheckpointFolder, checkpoint: Checkpoint) -> None:
    folder.write(checkpoint)
    Seal.objects.create(number=checkpoint.number)


def _last_known() -> int:
    return Seal.objects.aggregate(last=Max("number"))["last"] or 0


def _problem_with(checkpoint: Checkpoint) -> str | None:
    rows = _rows_in(checkpoint.sealed)
    if _digest(rows) == checkpoint.digest:
        return None
    missing = _size(checkpoint.sealed) - len(rows)
    what = f"{missing} removed" if missing else "at least one changed"
    first, last = checkpoint.sealed[0][0], checkpoint.sealed[-1][1]
    return f"Of rows {first} to {last}, sealed in checkpoint {checkpoint.number}: {what}."


def _rows_in(spans: Sequence[Span]) -> list[tuple[Any, ...]]:
    parameters = {"firsts": [first for first, _ in spans], "lasts": [last for _, last in spans], "limit": ROWS_A_SEAL}
    return list(dict.fromkeys(run_sql(_ROWS, parameters)))  # After two restores, spans can overlap.


def _digest(rows: list[tuple[Any, ...]]) -> str:
    """Release 0.1.0 sealed its rows without the last two columns, which are null in all of them."""
    as_sealed = [row[:-2] if row[-2:] == (None, None) else row for row in rows]
    return hashlib.sha256(json.dumps(as_sealed).encode()).hexdigest()


def _size(spans: Iterable[Span]) -> int:
    return sum(last - first + 1 for first, last in spans)


def _spans(ids: Iterable[int]) -> list[Span]:
    spans: list[Span] = []
    for id_ in ids:
        if spans and spans[-1][1] == id_ - 1:
            spans[-1] = (spans[-1][0], id_)
        else:
            spans.append((id_, id_))
    return spans


def _without(holes: Iterable[tuple[int, int, datetime]], sealed: Sequence[Span]) -> list[tuple[int, int, datetime]]:
    left = []
    for first, last, since in holes:
        for start, end in sealed:
            if start <= last and end >= first:
                left.append((first, start - 1, since))
                first = end + 1
        left.append((first, last, since))
    return [hole for hole in left if hole[0] <= hole[1]]
