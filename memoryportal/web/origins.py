"""Puts where a memory came from into words. It says "You said" only when the cited turn is the person's own."""

from dataclasses import dataclass

from django.utils import dateformat
from django.utils.translation import gettext as _

from memoryportal.conversations.models import Speaker, TurnState
from memoryportal.conversations.quotes import NOT_HELD, Quote
from memoryportal.memories.models import Change, Channel, Derivation
from memoryportal.memories.visibility import OwnRecord


@dataclass(frozen=True)
class Origin:
    kind: str  # said, claimed, inferred or unknown: chooses the label's look.
    label: str
    lead: str = ""  # What follows the label and introduces the quote.
    not_yours: bool = False
    cited: Quote | None = None
    gap: str = ""  # What cannot be shown, and why.

    @property
    def icon(self) -> str:
        return "said" if self.kind == "claimed" else self.kind


def origin_of(record: OwnRecord, cited: Quote | None) -> Origin:
    if cited is None:
        return _uncited(record)
    not_yours = cited.role is not None and not cited.is_persons_own
    if record.derivation == Derivation.INFERRED:
        kind, label, lead = "inferred", _("Inferred"), _drawn_from(cited)
    elif record.derivation == Derivation.UNKNOWN:
        kind, label, lead = "unknown", _("Stated or inferred: not recorded"), _drawn_from(cited)
    elif cited.is_persons_own:
        kind, label = "said", _("You said")
        lead = _("this, but we can no longer show your words") if cited.quote is None else ""
    else:
        kind, label, lead = "claimed", _("Stated"), _stated_by(cited)
    return Origin(kind, label, lead, not_yours, cited, _gap(cited))


def _uncited(record: OwnRecord) -> Origin:
    corrected = record.change == Change.CORRECTED
    if record.channel == Channel.PORTAL:
        return Origin("said", _("You typed"), _("this correction here") if corrected else _("this here"))
    if record.derivation == Derivation.STATED:
        lead = _("in a correction that the application sent") if corrected else _("according to the application")
        return Origin("claimed", _("Stated"), lead, gap=_("No source was given, so we cannot show the words."))
    if record.derivation == Derivation.INFERRED:
        return Origin("inferred", _("Inferred"), gap=_("No source was given, so we cannot show from what."))
    label = _("origin not recorded")
    if record.predates:
        since = dateformat.format(record.predates, record.predates_format)
        label = _("origin not recorded (written before %(date)s)") % {"date": since}
    return Origin("unknown", label, gap=_("We cannot tell whether it is something you said or an inference."))


def _drawn_from(cited: Quote) -> str:
    if cited.role is None:
        return _("from a conversation")
    if cited.role == Speaker.USER:
        return _("from words that the assistant reported as yours") if cited.reported else _("from your words")
    if cited.role == Speaker.ASSISTANT:
        return _("from the assistant’s words, not yours")
    if cited.role == Speaker.TOOL:
        return _("from a tool’s output, not your words")
    if cited.speaker:
        return _("from %(speaker)s’s words, not yours") % {"speaker": cited.speaker}
    return _("from someone else’s words, not yours")


def _stated_by(cited: Quote) -> str:
    if cited.role is None:
        return _("according to the application")
    if cited.role == Speaker.USER:
        return _("in words that the assistant reported as yours")
    if cited.role == Speaker.ASSISTANT:
        return _("by the assistant, not by you")
    if cited.role == Speaker.TOOL:
        return _("by a tool, not by you")
    if cited.speaker:
        return _("by %(speaker)s, not by you") % {"speaker": cited.speaker}
    return _("by someone else, not by you")


def _gap(cited: Quote) -> str:
    if cited.conversation_deleted:
        return _("The source conversation has been deleted.")
    return {
        TurnState.DELETED.value: _("The source turn has been deleted."),
        TurnState.EXPIRED.value: _("The source turn has expired."),
        NOT_HELD: _("The source is held elsewhere, so we cannot show the words."),
    }.get(cited.state, "")
