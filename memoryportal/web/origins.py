"""Puts where a memory came from into words. It says "You said" only when the cited turn is the person's own."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.utils import dateformat
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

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
    kind: str  # said, claimed, inferred or unknown: chooses the label's look.
    label: str
    lead: str = ""  # What follows the label and introduces the quote.
    not_yours: bool = False
    cited: Quote | None = None
    gap: str = ""  # What cannot be shown, and why.

    @property
    def icon(self) -> str:
        return "said" if self.kind == "claimed" else self.kind


def origin_of(claim: OwnRecord | ShownAssertion, cited: Quote | None, reader: Principal) -> Origin:
    """A quote is labelled by the write that cited it, and never by `claim`, which may be another."""
    to_staff = reader.impersonation is not None
    return _cited(cited, to_staff) if cited else _uncited(claim, to_staff)


def _cited(cited: Quote, to_staff: bool) -> Origin:
    not_yours = cited.role is not None and not cited.is_persons_own
    if cited.act == Act.ALSO_CITED:
        kind, label, lead = "unknown", _("Also cited"), _lead(_TAKEN_FROM, cited, to_staff)
    elif cited.derivation == Derivation.INFERRED:
        kind, label, lead = "inferred", _("Inferred"), _lead(_TAKEN_FROM, cited, to_staff)
    elif cited.derivation == Derivation.UNKNOWN:
        kind, label, lead = "unknown", _("Taken"), _lead(_TAKEN_FROM, cited, to_staff)
    elif cited.is_persons_own:
        kind, label = "said", _("They said") if to_staff else _("You said")
        lead = _("this, but we can no longer show the words") if cited.quote is None else ""
    else:
        kind, label, lead = "claimed", _("Stated"), _lead(_STATED_BY, cited, to_staff)
    return Origin(kind, label, lead, not_yours, cited, _gap(cited))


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


def _lead(wordings: Mapping[str | None, tuple[str, ...]], cited: Quote, to_staff: bool) -> str:
    return _(wordings[_voice(cited)][to_staff]) % {"speaker": cited.speaker}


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
