"""Signed checkpoints of the access log, as numbered files outside the database."""

import hmac
from datetime import datetime
from pathlib import Path

from django.conf import settings
from pydantic import BaseModel

from memoryportal.host.home import written_whole
from memoryportal.signing.fingerprints import fingerprint

FILES_A_FOLDER = 1_000

Span = tuple[int, int]  # Row ids, both ends included.


class Checkpoint(BaseModel):
    version: int = 1
    number: int
    at: datetime
    sealed: list[Span] = []
    digest: str = ""
    # Where the next seal starts: above `highest`, and in `holes`, which are ids that had not committed by that time.
    highest: int = 0
    holes: list[tuple[int, int, datetime]] = []
    # A restore's checkpoint seals nothing, and names the earlier ones that the restore made uncheckable.
    is_restore: bool = False
    voids: list[int] = []


class CheckpointFolder:
    def __init__(self, installation_id: str) -> None:
        self.installation_id = installation_id
        self.path = Path(settings.LEDGER) / "audit" / installation_id

    def last_number(self) -> int:
        for folder in sorted(self.path.glob("[0-9]*"), reverse=True):
            if numbers := [int(path.stem) for path in folder.glob("[0-9]*.checkpoint") if path.stem.isdecimal()]:
                return max(numbers)
        return 0

    def read(self, number: int) -> Checkpoint | None:
        """None if it is missing, changed, or another checkpoint under this one's name."""
        if not self._path_of(number).exists():
            return None
        signature, _, body = self._path_of(number).read_text(errors="replace").partition("\n")
        if not hmac.compare_digest(signature.encode(), self._signature(number, body).encode()):
            return None
        return Checkpoint.model_validate_json(body)

    def write(self, checkpoint: Checkpoint) -> None:
        path, body = self._path_of(checkpoint.number), checkpoint.model_dump_json()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with written_whole(path) as file:
            file.write(f"{self._signature(checkpoint.number, body)}\n{body}".encode())

    def _path_of(self, number: int) -> Path:
        return self.path / f"{number // FILES_A_FOLDER:07d}" / f"{number:010d}.checkpoint"

    def _signature(self, number: int, body: str) -> str:
        return fingerprint("checkpoint", self.installation_id, number, body, size=32).hex()
