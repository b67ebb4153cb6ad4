"""People and roles, keys, settings and stores."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.accounts.models import Role
from memoryportal.accounts.organisations import ADMIN_SETTINGS
from memoryportal.accounts.principal import Ability
from memoryportal.core.errors import Invalid
from memoryportal.core.limits import checked
from memoryportal.staff import administration
from memoryportal.staff.console import search_people
from memoryportal.web.pages import PortalRequest, own_page, way_back


@own_page("GET")
def people(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.ADMINISTER)
    found = Paginator(search_people(request.principal, request.GET.get("q", "")), 50).get_page(request.GET.get("page"))
    return render(request, "console/people.html", {"people": found})


@own_page("POST")
def role(request: PortalRequest, id: str) -> HttpResponse:
    administration.change_role(request.principal, id, checked(Role, request.POST.get("role"), name="role"))
    messages.success(request, _("Role saved."))
    return redirect("/" if id == request.principal.actor_id else way_back(request, default="/admin/people"))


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
    request.principal.require(Ability.ADMINISTER)
    values, error = {name: str(getattr(request.principal.organisation, name) or "") for name in ADMIN_SETTINGS}, ""
    if request.method == "POST":
        values |= {name: request.POST[name].strip() for name in ADMIN_SETTINGS if name in request.POST}
        try:
            administration.change_organisation(request.principal, values)
        except Invalid as refusal:
            error = refusal.detail
        else:
            messages.success(request, _("Settings saved."))
            return redirect("organisation")
    return render(request, "console/settings.html", {"values": values, "error": error}, status=422 if error else 200)


@own_page("GET")
def stores(request: PortalRequest) -> HttpResponse:
    declared = administration.stores_of(request.principal)
    retentions = " ".join(store["name"].lower() for store in declared if store["retention_days"] is not None)
    context = {
        "stores": declared,
        "has_backups": "backup" in retentions,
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
    connections = administration.connections_of(principal)
    if request.method == "POST":
        try:
            if "storage" in given:
                administration.change_organisation(principal, {"storage": given.get("storage", "")})
            elif "forget" in given:
                administration.forget_connection(principal, given.get("forget", ""))
            else:
                administration.record_connection(
                    principal, name=given.get("name", ""), location=given.get("location", "")
                )
        except Invalid as refusal:
            error = refusal.detail
        else:
            messages.success(request, _("Settings saved."))
            return redirect("storage")
    return render(
        request, "console/storage.html", {"connections": connections, "error": error}, status=422 if error else 200
    )
