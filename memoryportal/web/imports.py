"""Importing one's own memories: the upload, the preview, the progress, and the undoing."""

import io
from collections import Counter
from typing import IO, Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from memoryportal.accounts.consent import is_memory_on
from memoryportal.transfer import uploads
from memoryportal.transfer.models import Upload, UploadState
from memoryportal.transfer.undoing import has_anything_from
from memoryportal.web.import_problems import FAILURES, LEFT_OUT, describe_note, describe_row
from memoryportal.web.pages import PortalRequest, page
from memoryportal.web.sent_twice import acts_once

ITEMS_A_PAGE = 200


# The check of the form's token reads the whole body, so here it waits until the visitor is known.
@csrf_exempt
@page("GET", "POST")
@csrf_protect
def upload(request: PortalRequest) -> HttpResponseBase:
    return (acts_once(_upload) if request.content_type == "multipart/form-data" else _upload)(request)


def _upload(request: PortalRequest) -> HttpResponse:
    earlier, error = uploads.list_uploads(request.principal).exclude(state=UploadState.FAILED, done=0)[:20], None
    if request.method == "POST":
        pasted = request.POST.get("list", "").strip()
        files: list[IO[bytes]] = (
            [io.BytesIO(pasted.encode())]
            if pasted
            else [file.file for file in request.FILES.getlist("files") if file.file]
        )
        if files:
            return redirect("upload", uploads.start_upload(request.principal, files, is_list=bool(pasted)).pk)
        error = _("Choose a file, or paste a list.")
    context = {"earlier": earlier, "error": error, "memory_is_on": is_memory_on(request.principal.person)}
    return render(request, "transfer/upload.html", context, status=422 if error else 200)


@page("GET", "POST")
def progress(request: PortalRequest, id: str) -> HttpResponse:
    if request.method == "POST":
        return _act(request, id)
    found = uploads.get_upload(request.principal, id)
    is_running = found.state in (UploadState.EXAMINING, UploadState.IMPORTING)
    if request.htmx and not is_running:
        return HttpResponse(headers={"HX-Refresh": "true"})
    if found.state == UploadState.READY:
        return render(request, "transfer/preview.html", _preview(request, found))
    failure = FAILURES.get(found.failure or "", _("The file could not be read. Check its columns and dates."))
    context = {"upload": found, "is_running": is_running, "failure": failure}
    context["can_undo"] = not is_running and has_anything_from(request.principal.person, found.pk)
    return render(request, "transfer/progress.html#bar" if request.htmx else "transfer/progress.html", context)


def _act(request: PortalRequest, import_id: str) -> HttpResponse:
    given = request.POST
    if "cancel" in given:
        uploads.cancel(request.principal, import_id)
        messages.success(request, _("The upload was removed, and nothing was imported."))
        return redirect("import")
    shown, ticked = (
        {int(number[:9]) for number in given.getlist(name) if number.isdecimal()} for name in ("shown", "item")
    )
    uploads.choose(
        request.principal, import_id, shown=shown, ticked=ticked, all_conversations="all_conversations" in given
    )
    if "confirm" in given:
        uploads.confirm(request.principal, import_id)
    next_page = given.get("page", "")
    return redirect(f"{request.path}?page={next_page}" if next_page.isdecimal() else request.path)


def _preview(request: PortalRequest, upload: Upload) -> dict[str, Any]:
    preview = uploads.get_preview(request.principal, upload)
    left_out: Counter[str] = Counter()
    for code, count in preview.left_out.items():
        left_out[str(LEFT_OUT.get(code, _("It could not be read")))] += count
    return {
        "upload": upload,
        "preview": preview,
        "page": Paginator(preview.items, ITEMS_A_PAGE).get_page(request.GET.get("page")),
        "ticked": preview.ticked(upload),
        "found": {kind: sum(item.kind == kind for item in preview.items) for kind in ("memory", "conversation")},
        "left_out": left_out.most_common(),
        "unreadable": [(each.line, describe_row(each)) for each in preview.problems if each.code not in LEFT_OUT],
        "notes": list(map(describe_note, preview.notes)),
    }
