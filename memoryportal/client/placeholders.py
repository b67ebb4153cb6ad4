def is_a_placeholder(value: str) -> bool:
    """What a template or a small model leaves where it has no value. As a subject, it would pool everyone."""
    return value.lower() in ("", "undefined", "null", "none") or "{" in value or value.startswith("$")
