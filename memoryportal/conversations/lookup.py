from django.db.models import QuerySet

from memoryportal.conversations.models import Conversation
from memoryportal.core.errors import NotFound
from memoryportal.core.limits import is_conversation_id

TURNS_A_PAGE = 200


def named(conversations: QuerySet[Conversation], conversation_id: str) -> QuerySet[Conversation]:
    if not is_conversation_id(conversation_id):
        raise no_such_conversation()
    return conversations.filter(external_id=conversation_id)


def no_such_conversation() -> NotFound:
    return NotFound("There is no such conversation; check the id.")
