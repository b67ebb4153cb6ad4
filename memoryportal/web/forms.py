from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from memoryportal.limits import TEXT_LENGTH


class WordsField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # Browsers send each line break as two characters, but count it as one against the limit.
        return (super().to_python(value) or "").replace("\r\n", "\n")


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
        r"^[^\x00-\x1f\x7f-\x9f]*$",
        max_length=255,
        strip=True,
        error_messages={"required": _("Give the token a name, so that you can tell it apart later.")},
    )
