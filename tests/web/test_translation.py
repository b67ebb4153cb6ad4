import re

import pytest
from django.conf import settings

TEMPLATES = sorted((settings.ASSETS / "templates").rglob("*.*"))
NOT_PROSE = [
    r"\{% block width %\}.*?\{% endblock %\}",
    r"\{% (?:macro posting|set about).*?\{% end(?:macro|set) %\}",  # These hold attributes.
    r"\{% blocktranslate.*?\{% endblocktranslate %\}",
    r"\{%.*?%\}|\{\{.*?\}\}|\{#.*?#\}",
    r"Memory Portal",
    r'<code translate="no">.*?</code>',
]


@pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: path.name)
def test_every_word_of_a_template_is_marked_for_translation(path):
    markup = path.read_text()
    for pattern in NOT_PROSE:
        markup = re.sub(pattern, "", markup, flags=re.DOTALL)
    spoken_attributes = re.findall(r'(?:aria-label|placeholder|title|alt)="([^"]*)"', markup)

    assert re.findall(r"[A-Za-z]{2,}", re.sub(r"<[^>]*>", "", markup) + " ".join(spoken_attributes)) == []
