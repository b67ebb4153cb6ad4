"""Loads Pellam Mapworks, whose people and facts are all invented, through the product's own functions."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from django.db import transaction

from memoryportal.accounts.keys import create_key, list_keys, revoke_key
from memoryportal.accounts.models import Organisation, Role
from memoryportal.accounts.organisations import change_settings, create_organisation, find_organisation
from memoryportal.accounts.people import add_person, get_person
from memoryportal.accounts.principal import OPERATOR, Principal
from memoryportal.accounts.sign_in import create_link
from memoryportal.deletion.of_conversations import OneConversation
from memoryportal.deletion.of_records import OneRecord
from memoryportal.deletion.on_request import delete
from memoryportal.deletion.stores import add_retention
from memoryportal.departures.access import end_access
from memoryportal.memories.models import Version
from memoryportal.transfer.importing import Files, import_files

SLUG = "pellam"
KEY_NAME = "demo-assistant"
CAST = {"member": "odile", "colleague": "bram", "support": "sunniva", "admin": "ansel"}
LEAVER = "lorne"
THINGS_TO_TRY = {
    "support": "Odile asks why the assistant thinks that she will winter on Skarrow. Find her under Support.",
    "admin": "Lorne is leaving. Finish the case under Admin, Departures.",
}
SETTINGS = {
    "provenance_since": "2026-03-01",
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
    add_retention(organisation, "traces", days=30)
    add_retention(organisation, "backups", days=90)
    import_files(organisation, Files([Path(__file__).with_name("pellam.jsonl")]))
    add_person(organisation, CAST["support"], role=Role.SUPPORT)
    add_person(organisation, CAST["admin"], role=Role.ADMIN)

    member = get_person(organisation, CAST["member"])
    herself = replace(Principal.operator(member), actor=member)
    delete(herself, OneConversation("lunch-order"))
    delete(herself, OneRecord(Version.objects.of(member).get(external_id="unwanted").public_id))
    end_access(get_person(organisation, LEAVER), reason="Leaves at the end of the month", opened_by=OPERATOR)
    return organisation


def sign_in_links(organisation: Organisation) -> dict[str, str]:
    """They last a day, because a visitor looks round as one person for a while before trying the next."""
    people = {part: Principal.operator(get_person(organisation, subject)) for part, subject in CAST.items()}
    return {part: create_link(principal, lifetime=timedelta(days=1)).url for part, principal in people.items()}


def fresh_key(organisation: Organisation) -> str:
    """A key's secret is not kept, so each start replaces the last one."""
    if list_keys(organisation).filter(name=KEY_NAME).exists():
        revoke_key(organisation, name=KEY_NAME)
    return create_key(organisation, name=KEY_NAME).secret
