"""What a person does to a record: correct it, confirm it, or bring back an earlier version.

Each pins the result, so that no inference can replace it.
"""

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.consent import lock_for_writing
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict
from memoryportal.memories import versions
from memoryportal.memories.embeddings import model_name
from memoryportal.memories.guard import lift_guard, pass_guard, raise_guards
from memoryportal.memories.lookup import current_of, own_version
from memoryportal.memories.models import Change, Derivation, Version
from memoryportal.memories.visibility import OwnRecord, show_own
from memoryportal.memories.write import channel_of, not_current
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Operation

# A restored version has the origin of the words that it brings back.
_RESTORED = ("derivation", "channel", "source_type", "source_id", "data_json", "metadata")


def correct_record(principal: Principal, version_id: str, *, text: str) -> OwnRecord:
    with operation(principal, Operation.WRITE) as attempt:
        person = lock_for_writing(principal)
        current = _own_current(principal, version_id)
        now = timezone.now()
        new = versions.unsaved(
            person,
            text=text,
            derivation=Derivation.STATED,
            channel=channel_of(principal),
            change=Change.CORRECTED,
            written_by=principal.writer,
            source_type="direct_user_input",
            written_at=now,
            event_time=now,
            pinned=True,
            external_id=current.external_id,
            expires_at=current.expires_at,
            metadata=current.metadata,
        )
        if new.version.wording != bytes(current.wording):
            pass_guard(person, new, claimed_time=None)
            raise_guards(person, [bytes(current.wording)], since=now)
        versions.replace(current, new)
        attempt.status, attempt.scope, attempt.namespace = Change.CORRECTED, current.scope, current.namespace
        attempt.model = model_name()
        return show_own(principal, new.version)


@transaction.atomic
def confirm_record(principal: Principal, version_id: str) -> OwnRecord:
    """Stores no text, so it needs no consent."""
    principal.require(Ability.WRITE)
    lock_person(principal.person)
    current = _own_current(principal, version_id)
    versions.confirm(current, timezone.now())
    log_access(principal, Action.VIEW, records=1)
    return show_own(principal, current)


def restore_version(principal: Principal, version_id: str) -> OwnRecord:
    with operation(principal, Operation.WRITE) as attempt:
        person = lock_for_writing(principal)
        earlier = own_version(principal, version_id)
        if earlier.is_current:
            raise Conflict("id: this version is the current one; name an earlier version.", code="already_current")
        current, now = current_of(earlier), timezone.now()
        new = versions.unsaved(
            person,
            text=earlier.text,
            references=versions.references_of([earlier])[earlier.pk],
            change=Change.RESTORED,
            written_by=principal.writer,
            written_at=now,
            event_time=now,
            pinned=True,
            external_id=earlier.external_id or current.external_id,
            expires_at=current.expires_at,
            **{field: getattr(earlier, field) for field in _RESTORED},
        )
        lift_guard(person, bytes(earlier.wording))
        versions.replace(current, new)
        attempt.status, attempt.scope, attempt.namespace = Change.RESTORED, current.scope, current.namespace
        attempt.model = model_name()
        return show_own(principal, new.version)


def _own_current(principal: Principal, version_id: str) -> Version:
    version = own_version(principal, version_id)
    if not version.is_current:
        raise not_current("id")
    return version
