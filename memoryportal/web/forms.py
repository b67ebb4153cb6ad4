from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from memoryportal.core.limits import TEXT_LENGTH
from memoryportal.core.wording import is_blank

ONE_LINE = r"^[^\x00-\x1f\x7f-\x9f]*\Z"


class WordsField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # Browsers send each line break as two characters, but count it as one against the limit.
        words = (super().to_python(value) or "").replace("\r\n", "\n")
        return "" if is_blank(words) else words


class TextForm(forms.Form):
    text = WordsField(
        max_length=TEXT_LENGTH,
        error_messages={
            "required": _("Write what the assistant should remember."),
            "max_length": _("Keep it to %(limit_value)d characters. This has %(show_value)d."),
        },
    )


class AddForm(TextForm):
    shared = forms.BooleanField(required=False)
    namespace = forms.CharField(required=False, strip=False)


class TokenForm(forms.Form):
    name = forms.RegexField(
        ONE_LINE,
        max_length=255,
        strip=True,
        error_messages={"required": _("Give the token a name, so that you can tell it apart later.")},
    )


class ReasonForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=1_000, error_messages={"required": _("Give a reason.")})
    ticket = forms.RegexField(ONE_LINE, label=_("Ticket (optional)"), max_length=255, strip=True, required=False)


class AddressForm(forms.Form):
    address = forms.EmailField(
        label=_("Email address"), max_length=255, widget=forms.EmailInput({"autocomplete": "username"})
    )


def _password_field(label: Any, autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, max_length=1_000, strip=False, widget=widget, **options)


class SignInForm(AddressForm):
    password = _password_field(_("Password"), "current-password")
    organisation = forms.CharField(label=_("Organisation"), required=False, widget=forms.HiddenInput)

    def ask_which(self, choices: list[tuple[str, str]]) -> None:
        self.fields["organisation"].widget = forms.Select(choices=choices)


class PasswordForm(AddressForm):
    current = _password_field(_("Current password"), "current-password", required=False)
    password = _password_field(
        _("New password, of at least 12 characters"), "new-password", validators=[validate_password]
    )
