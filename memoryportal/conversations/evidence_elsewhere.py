"""Fetches quotes from an application that keeps its own transcripts. They are shown, and stored nowhere."""

from collections.abc import Collection

from pydantic import BaseModel, ValidationError

from memoryportal.accounts.models import Person
from memoryportal.conversations.models import Speaker
from memoryportal.conversations.quotes import NOT_HELD, Quote
from memoryportal.core.ids import new_id
from memoryportal.core.turns import QUOTE_LENGTH
from memoryportal.signing.webhooks import Undelivered, post_signed

UNAVAILABLE = "unavailable"
PATIENCE_SECONDS = 1
LARGEST_ANSWER = 10 * 1024 * 1024


class _Turn(BaseModel):
    conversation_id: str
    turn: int | None
    state: str = "available"
    role: str | None = None
    text: str | None = None


class _Answer(BaseModel):
    turns: list[_Turn]


def fetch(person: Person, quotes: Collection[Quote]) -> dict[Quote, Quote]:
    """One call for all of them. Call it with no lock held, since the application may be calling us."""
    organisation = person.organisation
    wanted = [quote for quote in quotes if quote.state == NOT_HELD and quote.turn is not None and not quote.is_foreign]
    if not (organisation.evidence_url and wanted):
        return {}
    places = dict.fromkeys((quote.conversation_id, quote.turn) for quote in wanted)
    message = {"subject": person.subject, "refs": [{"conversation_id": name, "turn": turn} for name, turn in places]}
    try:
        reply = post_signed(
            organisation.evidence_url,
            message,
            secret=organisation.signing_secret,
            message_id=new_id("evi"),
            seconds=PATIENCE_SECONDS,
            most_bytes=LARGEST_ANSWER,
        )
        turns = _Answer.model_validate_json(reply.body).turns if reply.status == 200 else []
    except (Undelivered, ValidationError):
        turns = []
    found = {(turn.conversation_id, turn.turn): turn for turn in turns}
    return {quote: _filled(quote, found.get((quote.conversation_id, quote.turn))) for quote in wanted}


def _filled(quote: Quote, turn: _Turn | None) -> Quote:
    if turn and turn.role not in (None, *Speaker.values):
        turn.role = Speaker.OTHER.value
    if turn and turn.state in ("deleted", "expired"):
        return quote._replace(state=turn.state, role=turn.role, deep_link=None)
    if turn and turn.state == NOT_HELD:
        return quote
    if turn is None or turn.state != "available" or turn.text is None:
        return quote._replace(state=UNAVAILABLE)
    words = turn.text[quote.start : quote.end] or turn.text
    is_cut = len(words) > QUOTE_LENGTH
    return quote._replace(state=turn.state, role=turn.role, quote=words[:QUOTE_LENGTH], is_cut=is_cut)
