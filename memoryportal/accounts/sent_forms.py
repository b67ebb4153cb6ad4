"""Keeps the first answer to a form, for whoever sends it again.

An answer may hold a new session or token, so it is encrypted with a key made from the form's own token, which is
stored nowhere. Only the last form sent from a page is kept.
"""

import json
import time
from base64 import urlsafe_b64encode
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.utils import timezone

from memoryportal.accounts.models import SentForm
from memoryportal.core.errors import Conflict
from memoryportal.db.calls import read_first
from memoryportal.signing.fingerprints import fingerprint

KEPT_FOR = timedelta(days=1)
_ABANDONED_AFTER = timedelta(minutes=2)  # The process that had the first request is then taken to have died.
_WAIT_SECONDS = 20
_CLAIM = """
INSERT INTO accounts_sentform AS sent (page, request, at) VALUES ($1, $2, $3)
ON CONFLICT (page) DO UPDATE SET request = excluded.request, at = excluded.at, answer = NULL
WHERE sent.request <> excluded.request
   OR sent.at < CASE WHEN sent.answer IS NULL THEN $4::timestamptz ELSE $5 END
RETURNING true
"""


class Sending:
    def __init__(self, token: str, content: str) -> None:
        self._names = {"page": fingerprint("form", token), "request": fingerprint("form content", token, content)}
        self._row = SentForm.objects.filter(**self._names)
        self._cipher = Fernet(urlsafe_b64encode(fingerprint("form key", token, size=32)))

    def first_answer(self) -> dict[str, Any] | None:
        """None if this sending is the first, and must then be kept or dropped. Otherwise it waits for the first."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            now = timezone.now()
            if read_first(_CLAIM, *self._names.values(), now, now - _ABANDONED_AFTER, now - KEPT_FOR):
                return None
            if sealed := self._row.values_list("answer", flat=True).first():
                return dict(json.loads(self._cipher.decrypt(bytes(sealed))))
            time.sleep(0.05)
        raise Conflict("This form is still being worked on.", code="still_working")

    def keep(self, answer: dict[str, Any]) -> None:
        self._row.update(answer=self._cipher.encrypt(json.dumps(answer).encode()))

    def drop(self) -> None:
        self._row.filter(answer=None).delete()


def forget_old_forms() -> None:
    SentForm.objects.filter(at__lt=timezone.now() - KEPT_FOR).delete()
