"""Importing one's own memories: the upload, the preview, the progress, and the undoing."""

import io
from collections import Counter
from typing import IO, Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from memoryportal.accounts.consent import is_memory_on
from memoryportal.transfer import uploads
from memoryportal.transfer.models import Upload, UploadState
from memoryportal.web.pages import PortalRequest, page

ITEMS_A_PAGE = 200
_LEFT_OUT = {
    "duplicate": _("Already here, or repeated in the file"),
    "deleted_here": _("You deleted it here"),
    "deleted_there": _("It had been deleted there"),
    "expired": _("It has expired"),
    "not_saved": _("The assistant tried to save it, but that was declined or failed"),
    "forget_request": _("A request to forget something, not a fact"),
    "edited_away": _("From a message that was edited or regenerated"),
    "about_nobody": _("Not about a person"),
    "no_text": _("It has no text"),
    "pinned": _("It would replace a memory that you corrected or confirmed"),
    "no_current": _("An earlier version of a memory that is not in the file"),
}
_FAILURES = {
    "cut_short": _("The file is cut short or damaged. Download it again."),
    "unknown_kind": _("We do not know this kind of file. If it is a plain list, paste it instead."),
    "not_a_list": _("That is part of an export, not a list. Choose its file instead."),
    "not_text": _("The file is not text that we can read. Save it as UTF-8."),
    "mixed_formats": _("These files come from several products. Import each product’s by themselves."),
    "unpacks_too_large": _("The zip unpacks to more than 4 GB. Unpack it and choose its JSON files."),
    "unusual_zip": _("The zip is packed in an unusual way. Unpack it and choose its JSON files."),
    "item_too_large": _(
        "One item in the file is larger than 64 MB or holds more than a million values. Split it, or take it out."
    ),
    "nested_too_deep": _("One item in the file is nested more than 100 levels deep. Take it out."),
    "too_many_items": _("The file has more than 100,000 memories and conversations. Ask the operator to import it."),
    "nothing_to_import": _("The file holds no memory and no conversation."),
    "consent_required": _("Memory is off, so nothing new can be kept. You can turn it on in Settings."),
    "server_error": _("Something went wrong on our side. Upload the file again; nothing comes in twice."),
}


# The check of the form's token reads the whole body, so here it waits until the visitor is known.
@csrf_exempt
@page("GET", "POST")
@csrf_protect
def upload(request: PortalRequest) -> HttpResponse:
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
    failure = _FAILURES.get(found.failure or "", _("The file could not be read. Check its columns and dates."))
    context = {"upload": found, "is_running": is_running, "failure": failure}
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
        left_out[str(_LEFT_OUT.get(code, _("It could not be read")))] += count
    return {
        "upload": upload,
        "preview": preview,
        "page": Paginator(preview.items, ITEMS_A_PAGE).get_page(request.GET.get("page")),
        "ticked": preview.ticked(upload),
        "found": {kind: sum(item.kind == kind for item in preview.items) for kind in ("memory", "conversation")},
        "left_out": left_out.most_common(),
        "unreadable": [problem for problem in preview.problems if problem.code not in _LEFT_OUT],
    }
