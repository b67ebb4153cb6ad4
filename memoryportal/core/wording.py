import unicodedata


def plain_wording(text: str) -> str:
    """Equal for texts that differ only in form, case, spacing or a final full stop or exclamation mark."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain[:-1].rstrip() if plain.endswith((".", "!", "。")) else plain
