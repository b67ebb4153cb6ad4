"""Keys, settings and stores."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryportal.accounts.organisations import ADMIN_SETTINGS, read_settings
from memoryportal.accounts.principal import Ability
from memoryportal.core.errors import Conflict, Invalid
from memoryportal.core.hints.flags import Flag
from memoryportal.deletion.ageing import Overdue, overdue_under
from memoryportal.deletion.stores.retention import covers_backups
from memoryportal.review.flag_counts import flag_counts
from memoryportal.staff import administration, storage_connections
from memoryportal.web.failures import explain
from memoryportal.web.glance import FLAG_NAMES
from memoryportal.web.pages import PortalRequest, own_page


@own_page("GET")
def keys(request: PortalRequest) -> HttpResponse:
    return render(request, "console/keys.html", {"keys": administration.keys_of(request.principal)})


@own_page("POST")
def revoke_key(request: PortalRequest, id: str) -> HttpResponse:
    administration.revoke_key_with_id(request.principal, id)
    messages.success(request, _("Key revoked, with every token and sign-in made from it."))
    return redirect("keys")


@own_page("GET", "POST")
def settings(request: PortalRequest) -> HttpResponse:
    principal = request.principal.under_ticket(request.POST.get("ticket", "").strip())
    principal.require(Ability.ADMINISTER)
    stored = administration.settings_of(principal.organisation)
    if request.method != "POST":
        return _settings(request, stored, was=stored)
    given = {name: request.POST[name].strip() for name in ADMIN_SETTINGS if name in request.POST}
    if "refuse" in given:
        given["refuse"] = ",".join(filter(None, request.POST.getlist("refuse")))
    was = {name: request.POST[f"was_{name}"] for name in ADMIN_SETTINGS if f"was_{name}" in request.POST}
    if wrong := [name for name in given if not _is_valid(name, given[name])]:
        return _settings(request, stored | given, was=stored | was, wrong=wrong, status=422)
    due = overdue_under(principal.organisation, read_settings(given), timezone.now())
    if due and not _was_shown(due, request.POST.get("shown", "")):
        fields = given | {f"was_{name}": value for name, value in was.items()} | {"ticket": principal.ticket or ""}
        return render(request, "console/settings_confirm.html", {"due": due, "fields": fields})
    try:
        administration.change_organisation(principal, given, was=was)
    except Conflict as refusal:
        stored = administration.settings_of(principal.organisation)
        own = {name: value for name, value in given.items() if value != was.get(name)}
        return _settings(request, stored | own, was=stored, error=explain(refusal), status=409)
    messages.success(request, _("Settings saved."))
    return redirect("organisation")


def _settings(request: PortalRequest, values: dict[str, str], *, status: int = 200, **context: object) -> HttpResponse:
    counted, refused = flag_counts(request.principal), values["refuse"].split(",")
    flags = [(flag, FLAG_NAMES[flag], flag in refused, counted and counted.counts.get(flag, 0)) for flag in Flag]
    context |= {"values": values, "flags": flags, "counted": counted}
    return render(request, "console/settings.html", context, status=status)


def _is_valid(name: str, value: str) -> bool:
    try:
        return bool(read_settings({name: value}))
    except Invalid:
        return False


def _was_shown(due: Overdue, shown: str) -> bool:
    """No more may go than the page said."""
    records, _space, turns = shown[:30].partition(" ")
    return records.isdecimal() and turns.isdecimal() and due.records <= int(records) and due.turns <= int(turns)


@own_page("GET")
def stores(request: PortalRequest) -> HttpResponse:
    declared = administration.stores_of(request.principal)
    retentions = " ".join(store["name"].lower() for store in declared if store["retention_days"] is not None)
    context = {
        "stores": declared,
        "has_backups": covers_backups(retentions),
        "has_traces": "trace" in retentions or "log" in retentions,
    }
    return render(request, "console/stores.html", context)


@own_page("POST")
def retry_store(request: PortalRequest, name: str) -> HttpResponse:
    administration.retry_store_named(request.principal, name)
    messages.success(request, _("The failed deletions are queued again."))
    return redirect("stores")


@own_page("GET", "POST")
def storage(request: PortalRequest) -> HttpResponse:
    principal, given, error = request.principal, request.POST, ""
    connections = storage_connections.connections_of(principal)
    if request.method == "POST":
        try:
            if "storage" in given:
                administration.change_organisation(principal, {"storage": given.get("storage", "")})
            elif "forget" in given:
                storage_connections.forget_connection(principal, given.get("forget", ""))
            else:
                storage_connections.record_connection(
                    principal, name=given.get("name", ""), location=given.get("location", "")
                )
        except Invalid:
            error = _("Give a name, and a place with no user, password or parameters: no @, ? or =.")
        else:
            messages.success(request, _("Settings saved."))
            return redirect("storage")
    return render(
        request, "console/storage.html", {"connections": connections, "error": error}, status=422 if error else 200
    )
