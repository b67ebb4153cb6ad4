"""Puts where a memory came from into words. It says "You said" only when the cited turn is the person's own."""

from dataclasses import dataclass
from functools import cache

from django.utils import dateformat
from django.utils.translation import get_language, gettext_noop
from django.utils.translation import gettext as _

from memoryportal.accounts.principal import Principal
from memoryportal.conversations.evidence_elsewhere import UNAVAILABLE
from memoryportal.conversations.models import Speaker, TurnState
from memoryportal.conversations.quotes import NOT_HELD, Quote
from memoryportal.core.assertions import Act, Channel, Derivation
from memoryportal.memories.history import ShownAssertion
from memoryportal.memories.visibility import OwnRecord

# By whose words were cited. Each is a pair: for the person, and for staff.
_TAKEN_FROM = {
    None: (gettext_noop("from a conversation"),) * 2,
    "user": (gettext_noop("from your words"), gettext_noop("from their words")),
    "reported": (
        gettext_noop("from words that the assistant reported as yours"),
        gettext_noop("from words that the assistant reported as theirs"),
    ),
    "assistant": (
        gettext_noop("from the assistant’s words, not yours"),
        gettext_noop("from the assistant’s words, not theirs"),
    ),
    "tool": (
        gettext_noop("from a tool’s output, not your words"),
        gettext_noop("from a tool’s output, not their words"),
    ),
    "named": (
        gettext_noop("from %(speaker)s’s words, not yours"),
        gettext_noop("from %(speaker)s’s words, not theirs"),
    ),
    "other": (
        gettext_noop("from someone else’s words, not yours"),
        gettext_noop("from someone else’s words, not theirs"),
    ),
}
_STATED_BY = {
    None: (gettext_noop("according to the application"),) * 2,
    "reported": (
        gettext_noop("in words that the assistant reported as yours"),
        gettext_noop("in words that the assistant reported as theirs"),
    ),
    "assistant": (gettext_noop("by the assistant, not by you"), gettext_noop("by the assistant, not by them")),
    "tool": (gettext_noop("by a tool, not by you"), gettext_noop("by a tool, not by them")),
    "named": (gettext_noop("by %(speaker)s, not by you"), gettext_noop("by %(speaker)s, not by them")),
    "other": (gettext_noop("by someone else, not by you"), gettext_noop("by someone else, not by them")),
}
_GAPS = {
    TurnState.DELETED.value: gettext_noop("The message that it came from has been deleted."),
    TurnState.EXPIRED.value: gettext_noop("The message that it came from has expired."),
    UNAVAILABLE: gettext_noop(
        "The application that holds the source did not answer, so we cannot show the words just now."
    ),
    NOT_HELD: gettext_noop("The source is held elsewhere, so we cannot show the words."),
}


@dataclass(frozen=True)
class Origin:
    kind: str  # said, claimed, inferred, restored or unknown: chooses the label's look.
    label: str
    lead: str = ""  # What follows the label and introduces the quote.
    not_yours: bool = False
    cited: Quote | None = None
    gap: str = ""  # What cannot be shown, and why.

    @property
    def icon(self) -> str:
        return {"claimed": "said", "restored": "history"}.get(self.kind, self.kind)


def origin_of(claim: OwnRecord | ShownAssertion, cited: Quote | None, reader: Principal) -> Origin:
    """A quote is labelled by the write that cited it, and never by `claim`, which may be another."""
    to_staff = reader.impersonation is not None
    return _cited(cited, to_staff) if cited else _uncited(claim, to_staff)


def _cited(cited: Quote, to_staff: bool) -> Origin:
    is_own = cited.is_persons_own
    claim = cited.act, cited.derivation, _voice(cited), is_own, cited.quote is not None
    kind, label, lead = _label_of(*claim, to_staff, get_language())
    not_yours = cited.role is not None and not is_own
    return Origin(kind, label, lead % {"speaker": cited.speaker}, not_yours, cited, _gap(cited))


@cache
def _label_of(
    act: str, derivation: str, voice: str | None, is_own: bool, has_words: bool, to_staff: bool, _active_language: str
) -> tuple[str, str, str]:
    if act == Act.ALSO_CITED:
        return "unknown", _("Also cited"), _(_TAKEN_FROM[voice][to_staff])
    if derivation == Derivation.INFERRED:
        return "inferred", _("Inferred"), _(_TAKEN_FROM[voice][to_staff])
    if derivation == Derivation.UNKNOWN:
        return "unknown", _("Taken"), _(_TAKEN_FROM[voice][to_staff])
    if is_own:
        lead = "" if has_words else _("this, but we can no longer show the words")
        return "said", _("They said") if to_staff else _("You said"), lead
    return "claimed", _("Stated"), _(_STATED_BY[voice][to_staff])


def _uncited(claim: OwnRecord | ShownAssertion, to_staff: bool) -> Origin:
    corrected = claim.act == Act.CORRECTED
    if claim.channel == Channel.PORTAL:
        label = _("They typed") if to_staff else _("You typed")
        return Origin("said", label, _("this change here") if corrected else _("this here"))
    if claim.derivation == Derivation.STATED:
        if claim.typed:
            return Origin("claimed", _("Stated"), _("by typing it in a portal, according to the imported file"))
        lead = _("in a correction that the application sent") if corrected else _("according to the application")
        if claim.imported_from:
            lead = _("according to %(product)s") % {"product": claim.imported_from}
        return Origin("claimed", _("Stated"), lead, gap=_("No source was given, so we cannot show the words."))
    if claim.derivation == Derivation.INFERRED:
        return Origin("inferred", _("Inferred"), gap=_("No source was given, so we cannot show from what."))
    label = _("origin not recorded")
    if claim.act == Act.KEPT:
        return Origin("unknown", label, gap=_("It came from an import that has since been deleted."))
    if claim.imported_from:
        label = _("origin not recorded (imported from %(product)s)") % {"product": claim.imported_from}
    elif isinstance(claim, OwnRecord) and claim.predates:
        since = dateformat.format(claim.predates, claim.predates_format)
        label = _("origin not recorded (written before %(date)s)") % {"date": since}
    return Origin("unknown", label, gap=_("We cannot tell whether it was said or inferred."))


def _voice(cited: Quote) -> str | None:
    if cited.role == Speaker.USER and cited.reported:
        return "reported"
    return "named" if cited.role == Speaker.OTHER and cited.speaker else cited.role


def _gap(cited: Quote) -> str:
    if cited.conversation_deleted:
        return _("The source conversation has been deleted.")
    if cited.is_foreign and cited.state == NOT_HELD:
        return _("The source was not imported, so we cannot show the words.")
    return _(_GAPS[cited.state]) if cited.state in _GAPS else ""
