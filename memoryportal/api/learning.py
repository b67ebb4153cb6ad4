"""Learning from a conversation."""

from django.http import HttpResponse
from pydantic import Field

from memoryportal.answers.learnings import Learning, learning_answer
from memoryportal.api.routing import ApiRequest, StrictRouter
from memoryportal.core.drafts import DEFAULT_NAMESPACE
from memoryportal.core.limits import Input, Label
from memoryportal.core.messages import Messages, NewMessages
from memoryportal.learning.requesting import ask_to_learn, get_learning
from memoryportal.memories.turns import add_messages

router = StrictRouter(tags=["Learning"])


class Lesson(Input):
    namespace: Label = DEFAULT_NAMESPACE
    messages: Messages | None = Field(None, description="They are stored first, as by the route for messages.")


@router.post("/conversations/{id}/learn", response={202: Learning}, summary="Learn from a conversation")
def learn(request: ApiRequest, id: str, body: Lesson = Lesson()) -> HttpResponse:
    """A job reads the turns that have not been learned from. After a failure, ask again."""
    if body.messages:
        add_messages(request.auth, id, NewMessages(messages=body.messages))
    return learning_answer(ask_to_learn(request.auth, id, namespace=body.namespace)).response(202)


@router.get("/learnings/{id}", response=Learning, summary="Read what a learning kept")
def learning(request: ApiRequest, id: str) -> HttpResponse:
    return learning_answer(get_learning(request.auth, id)).response()
