import re
import unicodedata

_UNSEEN_CATEGORIES = {"Cc", "Cf", "Mn", "Me", "Zs", "Zl", "Zp"}
_ACCENTS = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
_STROKED = str.maketrans("øØłŁđĐı", "oOlLdDi")
_FILLERS = "\u115f\u1160\u2800\u3164\uffa0"


def plain_wording(text: str) -> str:
    """Equal for texts that differ only in form, case, spacing or a final full stop or exclamation mark."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain[:-1].rstrip() if plain.endswith((".", "!", "。")) else plain


def as_seen(text: str) -> str:
    """Without what a reader cannot see: zero-width and control characters, line endings, and space at either end."""
    shown = (sign for sign in text if sign in "\n\t" or unicodedata.category(sign) not in ("Cf", "Cc"))
    return "".join(shown).strip()


def is_blank(text: str) -> bool:
    """Marks with nothing to sit on, and the fillers that are letters by category, show nothing either."""
    return all(unicodedata.category(sign) in _UNSEEN_CATEGORIES or sign in _FILLERS for sign in text)


def without_accents(text: str) -> str:
    """Latin letters alone lose theirs: in other scripts a mark makes another letter."""
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text)).translate(_STROKED)
