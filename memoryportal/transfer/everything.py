"""The request to delete everything. It lives here because that takes the person's waiting uploads too."""

from dataclasses import dataclass, replace

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import held_turns
from memoryportal.core.deletion_requests import of_every_record
from memoryportal.deletion.facts import StoredFacts
from memoryportal.deletion.of_conversations import all_conversations
from memoryportal.deletion.on_request import Request
from memoryportal.deletion.plan import Target
from memoryportal.transfer.leftovers import with_uploads_counted
from memoryportal.transfer.uploads import pending_uploads


@dataclass(frozen=True)
class Everything(Request):
    with_conversations: bool = False
    guard: bool | None = None

    def target(self, principal: Principal, owner: Person) -> Target:
        records = of_every_record(StoredFacts(principal, owner), guard=self.guard)
        conversations = all_conversations(owner) if self.with_conversations else ()
        return with_uploads_counted(owner, replace(records, conversations=conversations))


def holds_more_than_records(person: Person) -> bool:
    return held_turns(person).exists() or pending_uploads(person).exists()
