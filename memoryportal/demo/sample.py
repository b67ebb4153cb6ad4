"""Loads Pellam Mapworks, whose people and facts are all invented, through the product's own functions."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import transaction
from django.utils import timezone
from pydantic_core import to_json

from memoryportal.accounts.impersonation import Purpose, end_impersonation, impersonate_with_token
from memoryportal.accounts.keys import create_key, list_keys, revoke_key
from memoryportal.accounts.models import Organisation, Person, Role
from memoryportal.accounts.organisations import change_settings, create_organisation, find_organisation
from memoryportal.accounts.people import add_person, get_person
from memoryportal.accounts.principal import OF_ROLE, OPERATOR, PORTAL, Principal
from memoryportal.accounts.sign_in import create_link
from memoryportal.accounts.trails import log_entry
from memoryportal.audit.models import Action
from memoryportal.db.calls import call_sql
from memoryportal.deletion.of_conversations import OneConversation
from memoryportal.deletion.of_records import OneRecord
from memoryportal.deletion.on_request import delete
from memoryportal.deletion.stores import add_retention
from memoryportal.demo.year import lines_of_year
from memoryportal.departures.access import end_access
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.models import Version
from memoryportal.memories.read import list_records
from memoryportal.transfer.importing import Files, import_files

SLUG = "pellam"
KEY_NAME = "demo-assistant"
CAST = {"member": "odile", "colleague": "bram", "support": "sunniva", "admin": "ansel"}
LEAVER = "lorne"
LAST_VISIT = "2026-09-03T12:00:00Z"
THINGS_TO_TRY = {
    "member": "Odile has some 200 memories. Start the check-up at the top of her page.",
    "support": "Odile asks why the assistant thinks that she will winter on Skarrow. Find her under Support.",
    "admin": "Lorne is leaving. Finish the case under Admin, Departures.",
}
SETTINGS = {
    "provenance_since": "2025-11-01",
    "conversation_url": "https://chat.pellam.example/c/{conversation_id}#{turn}",
    "data_request_url": "https://pellam.example/privacy/request",
}


@transaction.atomic
def load_sample() -> Organisation:
    """Once: a demo that is started again keeps what its visitors changed."""
    if existing := find_organisation(SLUG):
        return existing
    organisation = create_organisation(SLUG, name="Pellam Mapworks")
    change_settings(organisation, SETTINGS)
    add_retention(organisation, "assistant_logs", days=30)
    add_retention(organisation, "backups", days=90)
    with TemporaryDirectory() as folder:
        year = Path(folder, "year.jsonl")
        year.write_bytes(b"\n".join(map(to_json, lines_of_year(CAST["member"], now=timezone.now()))))
        import_files(organisation, Files([Path(__file__).with_name("pellam.jsonl"), year]))
    add_person(organisation, CAST["support"], role=Role.SUPPORT)
    add_person(organisation, CAST["admin"], role=Role.ADMIN)

    member = get_person(organisation, CAST["member"])
    _prune(replace(Principal.operator(member), actor=member, via=PORTAL))
    _visit(get_person(organisation, CAST["support"]), member)
    end_access(get_person(organisation, LEAVER), reason="Leaves at the end of the month", opened_by=OPERATOR)
    return organisation


def _prune(herself: Principal) -> None:
    call_sql("audit_log", log_entry(herself, Action.LIST) | {"at": LAST_VISIT}, 50)
    delete(herself, OneConversation("lunch-order"))
    delete(herself, OneRecord(Version.objects.of(herself.person).get(external_id="unwanted").public_id))


def _visit(staff: Person, member: Person) -> None:
    principal = replace(Principal.operator(staff), actor=staff, abilities=OF_ROLE[Role.SUPPORT], via=PORTAL)
    purpose = Purpose(reason="She asked why the assistant suggests ferries", ticket="HELP-1042")
    impersonation, _token = impersonate_with_token(principal, member, purpose)
    list_records(principal.impersonating(impersonation), RecordFilter(), own_only=True)
    end_impersonation(principal, impersonation.pk)


def sign_in_links(organisation: Organisation) -> dict[str, str]:
    """They last a day, because a visitor looks round as one person for a while before trying the next."""
    people = {part: Principal.operator(get_person(organisation, subject)) for part, subject in CAST.items()}
    return {part: create_link(principal, lifetime=timedelta(days=1)).url for part, principal in people.items()}


def fresh_key(organisation: Organisation) -> str:
    """A key's secret is not kept, so each start replaces the last one."""
    if list_keys(organisation).filter(name=KEY_NAME).exists():
        revoke_key(organisation, name=KEY_NAME)
    return create_key(organisation, name=KEY_NAME).secret
