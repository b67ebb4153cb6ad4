"""What went wrong with an upload, in the reader's language. The importer's own messages are English, for a terminal."""

import re

from django.conf import settings
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from memoryportal.transfer.lines import Problem

LEFT_OUT = {
    "duplicate": _("Already here, or repeated in the file"),
    "deleted_here": _("You deleted it here"),
    "deleted_there": _("It had been deleted there"),
    "expired": _("It has expired"),
    "not_saved": _("The assistant tried to save it, but that was declined or failed"),
    "forget_request": _("A request to forget something, not a fact"),
    "edited_away": _("From a message that was edited or regenerated"),
    "about_nobody": _("Not about a person"),
    "no_text": _("It has no text"),
    "pinned": _("It would replace a memory that you changed or marked as right"),
    "refused_by_policy": _("Your organisation does not let the assistant keep this kind of thing"),
    "turn_conflict": _("The conversation is already here with other words, so memories come in without citing it"),
    "contradicted": _("An earlier line of the file has this conversation as deleted, or with other words"),
    "no_current": _("An earlier version of a memory that is not in the file"),
}
FAILURES = {
    "cut_short": _("The file is cut short or damaged. Download it again."),
    "unknown_kind": _("We do not know this kind of file. If it is a plain list, paste it instead."),
    "not_a_list": _("That is part of an export, not a list. Choose its file instead."),
    "not_text": _("The file is not text that we can read. Save it as UTF-8."),
    "mixed_formats": _("These files come from several products. Import each product’s by themselves."),
    "unpacks_too_large": _("The zip unpacks to more than 4 GB. Unpack it and choose its JSON files."),
    "unusual_zip": _("The zip is packed in an unusual way. Unpack it and choose its JSON files."),
    "item_too_large": _(
        "One item in the file is larger than 64 MB or holds more than a million values. Split it, or take it out."
    ),
    "nested_too_deep": _("One item in the file is nested more than 100 levels deep. Take it out."),
    "too_many_items": _("The file has more than 100,000 memories and conversations. Ask the operator to import it."),
    "nothing_to_import": _("The file holds no memory and no conversation."),
    "consent_required": _("Memory is off, so nothing new can be kept. You can turn it on in Settings."),
    "server_error": _("Something went wrong on our side. Upload the file again; nothing comes in twice."),
}
_NOTES = {
    "unknown_columns": _("These columns are not known here, and were left out: %(names)s"),
    "one_page": _("This is one page of several. Fetch and import the others too."),
    "empty_file": _("%(file)s is no part of this export, or cannot be read, and was left out."),
    "reserved_key": _("The metadata key mem0 is reserved here, and was left out."),
    "message_cut": _("A message of more than 200,000 characters was cut to that length."),
}
_FIELD = re.compile(r"(?:^|; )([a-z_][\w.]*): ")


def describe_note(note: Problem) -> str:
    names = note.message.partition(": ")[2].rstrip(".")
    return _NOTES[note.code] % {"names": names, "file": note.file} if note.code in _NOTES else note.message


def describe_row(problem: Problem) -> str:
    """In another language it can name only the fields."""
    if get_language() == settings.LANGUAGE_CODE:
        return problem.message
    if fields := _FIELD.findall(problem.message):
        return _("A value is missing, too long or in the wrong form: %(fields)s") % {"fields": ", ".join(fields)}
    return str(_("Its cells or brackets are not in order."))
