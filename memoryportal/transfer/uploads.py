"""A person's own import: upload, preview, choose, confirm. It writes only private records, to their own account."""

import shutil
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from memoryportal.accounts.consent import lock_for_writing, require_memory_on
from memoryportal.accounts.models import Person
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import NotFound, Refusal
from memoryportal.core.ids import is_id, new_id
from memoryportal.host.home import written_whole
from memoryportal.transfer.importing import Files, Reading, store_all
from memoryportal.transfer.lines import ConversationLine, Declined, Line, MemoryLine, Place, Unlisted
from memoryportal.transfer.models import Upload, UploadState
from memoryportal.transfer.preview import Preview, as_private, examine
from memoryportal.transfer.report import Report
from memoryportal.transfer.storing import Importer

IMPORTS_QUEUE = "imports"
ABANDONED_AFTER = timedelta(hours=1)
DONE_AT_ONCE_BYTES = 512 * 1024  # A small file is not worth a wait for the worker.
_PREVIEW = "preview.json"
_PENDING = (UploadState.EXAMINING, UploadState.READY, UploadState.IMPORTING)


def start_upload(principal: Principal, files: Iterable[IO[bytes]], *, is_list: bool) -> Upload:
    """It replaces any upload that the person has not confirmed."""
    principal.require(Ability.WRITE)
    require_memory_on(principal.person)
    now = timezone.now()
    upload = Upload(
        organisation=principal.organisation,
        person=principal.person,
        public_id=new_id("imp"),
        format="chatgpt-list" if is_list else None,
        created_at=now,
        touched_at=now,
    )
    upload.folder.mkdir(mode=0o700, parents=True)
    try:
        for number, file in enumerate(files, start=1):
            with (upload.folder / f"file {number}").open("wb") as copy:
                shutil.copyfileobj(file, copy)
        with transaction.atomic():
            discard(Upload.objects.of(lock_for_writing(principal)).filter(state__in=_PENDING[:2]))
            upload.save(force_insert=True)
    except BaseException:
        shutil.rmtree(upload.folder)
        raise
    _advance(upload)
    return upload


def list_uploads(principal: Principal) -> QuerySet[Upload]:
    principal.require(Ability.WRITE)
    return Upload.objects.owned_by(principal).order_by("-created_at")


def pending_uploads(person: Person) -> QuerySet[Upload]:
    """Those whose files are still here."""
    return Upload.objects.of(person).filter(state__in=_PENDING)


def get_upload(principal: Principal, import_id: str) -> Upload:
    uploads = list_uploads(principal)
    upload = uploads.filter(public_id=import_id).first() if is_id(import_id) else None
    if upload is None:
        raise NotFound("There is no such import; an upload is removed after an hour.")
    return upload


def get_preview(principal: Principal, upload: Upload) -> Preview:
    list_uploads(principal).filter(pk=upload.pk).update(touched_at=timezone.now())
    log_access(principal, Action.VIEW)
    try:
        return _preview_of(upload)
    except FileNotFoundError:
        raise NotFound("This upload has been removed; upload it again.") from None


def choose(
    principal: Principal, import_id: str, *, shown: Collection[int], ticked: Collection[int], all_conversations: bool
) -> None:
    """Saves the ticks of one page of the preview."""
    upload = get_upload(principal, import_id)
    if upload.state == UploadState.READY:
        items = get_preview(principal, upload).items
        changed = [
            item.number for item in items if item.number in shown and item.ticked_at_first != (item.number in ticked)
        ]
        toggled = [number for number in upload.toggled if number not in shown] + changed
        list_uploads(principal).filter(pk=upload.pk, state=UploadState.READY).update(
            toggled=toggled, all_conversations=all_conversations
        )


def confirm(principal: Principal, import_id: str) -> None:
    upload = get_upload(principal, import_id)
    require_memory_on(principal.person)
    if (
        list_uploads(principal)
        .filter(pk=upload.pk, state=UploadState.READY)
        .update(state=UploadState.IMPORTING, touched_at=timezone.now())
    ):
        _advance(upload)


def cancel(principal: Principal, import_id: str) -> None:
    discard(list_uploads(principal).filter(pk=get_upload(principal, import_id).pk).exclude(state=UploadState.IMPORTING))


def discard(uploads: QuerySet[Upload]) -> None:
    for upload in uploads:
        shutil.rmtree(upload.folder, ignore_errors=True)
    uploads.delete()


def discard_abandoned(now: datetime) -> None:
    """Also folders that a crash or a restore left without a row."""
    stale = Upload.objects.for_housekeeping().filter(touched_at__lt=now - ABANDONED_AFTER)
    stale.filter(state=UploadState.IMPORTING).update(state=UploadState.FAILED, failure="server_error")
    discard(stale.filter(state__in=[*_PENDING, UploadState.FAILED], done=0))
    pending = set(Upload.objects.for_housekeeping().filter(state__in=_PENDING).values_list("pk", flat=True))
    for folder in Path(settings.UPLOADS).glob("imp_*"):
        if folder.name not in pending and folder.stat().st_mtime < (now - ABANDONED_AFTER).timestamp():
            shutil.rmtree(folder, ignore_errors=True)


@app.task(name="advance_upload", queue=IMPORTS_QUEUE, retry=RetryStrategy(max_attempts=5, wait=5))
def advance_upload(import_id: str) -> None:
    upload = Upload.objects.for_housekeeping().select_related("person__organisation").filter(pk=import_id).first()
    if upload and upload.state in (UploadState.EXAMINING, UploadState.IMPORTING):
        with _failure_recorded(upload):
            (_examine if upload.state == UploadState.EXAMINING else _import)(upload)


def _advance(upload: Upload) -> None:
    files = _files_of(upload)
    if sum(path.stat().st_size for path in files) <= DONE_AT_ONCE_BYTES and not any(map(zipfile.is_zipfile, files)):
        advance_upload(upload.pk)
    else:
        advance_upload.defer(import_id=upload.pk)


@contextmanager
def _failure_recorded(upload: Upload) -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError):
        raise  # The job is tried again, and resumes.
    except Exception as error:
        _update(upload, state=UploadState.FAILED, failure=error.code if isinstance(error, Refusal) else "server_error")
        shutil.rmtree(upload.folder, ignore_errors=True)
        if not isinstance(error, Refusal | FileNotFoundError):
            raise


def _examine(upload: Upload) -> None:
    report = Report(import_id=upload.pk)
    preview = examine(upload.person, _reading(upload, report), report)
    with written_whole(upload.folder / _PREVIEW) as file:
        file.write(preview.model_dump_json().encode())
    _update(upload, state=UploadState.READY, format=report.format)


class _OwnImporter(Importer):
    def __init__(self, person: Person, report: Report, reading: Reading) -> None:
        super().__init__(person.organisation, report, reading.histories)
        self._person = person

    def note(self, person: Person) -> None:
        """The person's own import is a write like any other of theirs."""

    def admit(self, subject: str) -> Person:
        """Unlike the operator's import, it attests no consent and creates nobody."""
        person = lock_person(self._person)
        require_memory_on(person)
        if not pending_uploads(person).filter(pk=self.report.import_id).exists():
            raise NotFound("The person has deleted everything, and this upload with it.")
        return person


def _import(upload: Upload) -> None:
    require_memory_on(upload.person)
    preview = _preview_of(upload)
    chosen, companions = {item.number for item in preview.chosen(upload)}, preview.companions(upload)
    reading, report = _reading(upload, Report()), Report(import_id=upload.pk)
    report.format = reading.format
    _update(upload, total=len(chosen))
    for _ in reading.check():
        pass  # It gathers the earlier versions.

    def lines() -> Iterator[tuple[Place, Line]]:
        done = 0
        for number, place, line in reading.numbered():
            if number in chosen:
                yield place, as_private(line)
                done += 1
                if done % 50 == 1:
                    _update(upload, done=done)
            elif number in companions and isinstance(line, MemoryLine):
                yield place, Unlisted.model_construct(line.model_fields_set, **dict(as_private(line)))
            elif number in companions:
                yield place, line
            elif isinstance(line, ConversationLine):
                yield place, Declined.model_construct(**dict(line))

    store_all(_OwnImporter(upload.person, report, reading), lines(), owner=upload.person.subject)
    counts = {
        name: getattr(report, name) for name in ("imported", "conversations", "duplicates", "suppressed", "skipped")
    }
    _update(upload, state=UploadState.DONE, done=len(chosen), counts=counts, toggled=[])
    shutil.rmtree(upload.folder, ignore_errors=True)


def _files_of(upload: Upload) -> list[Path]:
    return sorted(upload.folder.glob("file *"))


def _reading(upload: Upload, report: Report) -> Reading:
    files = Files(
        _files_of(upload),
        owner=upload.person.subject,
        format="chatgpt-list" if upload.format == "chatgpt-list" else None,
    )
    return Reading(upload.person.organisation, files, report)


def _preview_of(upload: Upload) -> Preview:
    return Preview.model_validate_json((upload.folder / _PREVIEW).read_bytes())


def _update(upload: Upload, **values: object) -> None:
    Upload.objects.of(upload.person).filter(pk=upload.pk).update(touched_at=timezone.now(), **values)
