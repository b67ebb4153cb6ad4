"""How much one item of a file may hold. An item is built whole, so these bound the memory of an import."""

from memoryportal.core.errors import TooLarge
from memoryportal.core.json_extent import excess_in

MOST_BYTES = 64 * 1024 * 1024
MOST_VALUES = 1_000_000
MOST_LEVELS = 100


def too_large(item: str) -> TooLarge:
    return TooLarge(
        f"{item} is larger than 64 MB or holds more than a million values; split it, or take it out.",
        code="item_too_large",
    )


def too_deep(item: str) -> TooLarge:
    return TooLarge(f"{item} is nested more than 100 levels deep; flatten it, or take it out.", code="nested_too_deep")


def require_within_limits(json_text: str, *, item: str) -> None:
    if excess := excess_in(json_text.encode(), most_values=MOST_VALUES, most_levels=MOST_LEVELS):
        raise too_deep(item) if excess == "levels" else too_large(item)
