"""What a statement's address asks for: a search, one of the filters, an order, a view and a page."""

from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from django.http import QueryDict

from memoryportal.core.limits import checked
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.read import Order

# Each filter's name in the address, and in RecordFilter.
FILTERS = {"origin": "derivation"} | {name: name for name in ("since", "scope", "not_my_words", "confirmed", "flag")}
_OF_ONE_PAGE = ("after", "before", "ticked")


@dataclass(frozen=True)
class Listing:
    is_shared: bool
    query: QueryDict

    @classmethod
    def at(cls, address: str) -> "Listing | None":
        parts = urlsplit(address)
        return cls(parts.path == "/shared", QueryDict(parts.query)) if parts.path in ("/", "/shared") else None

    @property
    def path(self) -> str:
        return "/shared" if self.is_shared else "/"

    @property
    def order(self) -> Order:
        offered = [Order.NEWEST, Order.OLDEST] if self.is_shared else list(Order)
        return next((order for order in offered if order == self.query.get("sort")), Order.NEWEST)

    @property
    def is_compact(self) -> bool:
        return self.query.get("view") == "compact"

    @cached_property
    def filters(self) -> dict[str, str]:
        return {name: str(self.query[name]) for name in FILTERS if self.query.get(name) and not self.is_shared}

    @cached_property
    def searched(self) -> RecordFilter:
        """Before any filter. The Shared page takes no namespace, which would tell what wrote a colleague's record."""
        place = {"scope": "org"} if self.is_shared else {"namespace": self.query.get("namespace")}
        return _record_filter({"q": self.query.get("q", "").strip(), **place})

    @cached_property
    def matching(self) -> RecordFilter:
        filters = {FILTERS[name]: value for name, value in self.filters.items()}
        return _record_filter(self.searched.model_dump() | filters) if filters else self.searched

    @property
    def is_searched(self) -> bool:
        return bool(self.searched.q or self.searched.namespace)

    @property
    def is_narrowed(self) -> bool:
        return self.is_searched or bool(self.filters)

    @cached_property
    def here(self) -> str:
        return self.address(ticked=None)

    def address(self, **changes: str | None) -> str:
        query = self.query.copy()
        for name, value in changes.items():
            query.setlist(name, [value] if value else [])
        return f"{self.path}?{query.urlencode()}".removesuffix("?")

    @cached_property
    def unfiltered(self) -> str:
        """Its first page, with the same search, order and view."""
        return self.address(**dict.fromkeys((*FILTERS, *_OF_ONE_PAGE)))


def _record_filter(given: dict[str, str | None]) -> RecordFilter:
    matching: RecordFilter = checked(RecordFilter, {name: value for name, value in given.items() if value})
    return matching
