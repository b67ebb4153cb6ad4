"""What the API answers. Fields that a newer server adds are kept, and read as attributes."""

from datetime import date as Day
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

T = TypeVar("T")


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow")

    def as_sent(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class DataPolicy(Answer):
    version: str
    input: str
    private_memory: str
    derived_representation: str
    operational_record: str
    aggregate_learning: str
    external_processors: list[str]
    deletion: dict[str, bool] | None


class Evidence(Answer):
    conversation_id: str
    turn: int | None
    state: str
    role: str | None
    quote: str | None
    deep_link: str | None
    reported: bool = False
    derivation: str | None = None  # In `more_evidence`: that of the write which cited it.


class Source(Answer):
    type: str
    id: str | None


class Predecessor(Answer):
    id: str
    text: str
    written_at: datetime | None


class Assertion(Answer):
    """One occasion on which the fact was written."""

    derivation: str
    written_at: datetime | None
    written_by: str | None
    source: Source | None
    evidence: list[Evidence]
    act: str = "written"
    typed: bool = False
    expires_at: datetime | None = None
    import_id: str | None = None
    event_time: datetime | None = None


class Record(Answer):
    """A colleague's shared record has only the first six fields."""

    id: str
    text: str
    scope: str
    visible_to: str
    written_at: datetime | None
    score: float | None = None
    matched: list[str] = []  # In a recall: any of "text", "source" and "meaning".
    record_id: str | None = None
    derivation: str | None = None
    evidence: Evidence | None = None
    more_evidence: list[Evidence] = []
    source_conversation: str | None = None
    source_user: str | None = None
    source: Source | None = None
    origin_note: str | None = None
    written_by: str | None = None
    use_count: int | None = None
    last_used_at: datetime | None = None
    updated_from: Predecessor | None = None
    namespace: str | None = None
    key: str | None = None
    external_id: str | None = None
    import_id: str | None = None
    event_time: datetime | None = None
    expires_at: datetime | None = None
    confirmed_at: datetime | None = None
    pinned: bool = False
    flags: list[str] = []
    metadata: dict[str, Any] = {}
    data: Any = None
    assertion_count: int | None = None
    assertions: list[Assertion] = []  # From `get` alone, as `versions` is. The lead is first.
    versions: list["Record"] = []


class Ranked(Answer):
    scores: dict[str, float]


class TurnRef(Answer):
    conversation_id: str
    turn: int


class TurnAppearance(TurnRef):
    role: str | None
    cited: bool


class Appearances(Answer):
    turns: list[TurnAppearance]
    records: list[str]


class ReviewSummary(Answer):
    total: int
    shared: int
    inferred: int
    unconfirmed: int


class ReviewItem(Answer):
    reason: str
    records: list[Record]


class Review(Answer):
    summary: ReviewSummary
    items: list[ReviewItem]


class Confirmed(Answer):
    confirmed: int


class Changed(Answer):
    record: Record


class Written(Changed):
    outcome: str
    request_id: str
    data_policy: DataPolicy
    ignored: list[str] = []  # Fields that a duplicate gave and the record did not take: see `amend`.


class Failure(Answer):
    code: str
    detail: str


class BatchResult(Answer):
    """It has either a record and its outcome, or an error."""

    record: Record | None = None
    outcome: str | None = None
    error: Failure | None = None


class BatchWritten(Answer):
    results: list[BatchResult]


class Kept(Answer):
    record_id: str
    outcome: str


class Learning(Answer):
    learning_id: str
    status: str  # "queued", "done" or "failed".
    written: list[Kept] = []
    rejected: dict[str, int] = {}
    error: Failure | None = None
    data_policy: DataPolicy


class Recalled(Answer):
    records: list[Record]
    request_id: str
    data_policy: DataPolicy


class Counted(Answer):
    counted: int


class Page(Answer, Generic[T]):
    items: list[T] = Field(validation_alias=AliasChoices("records", "receipts", "events", "entries", "turns"))
    next_cursor: str | None


class Stage(Answer):
    store: str
    status: str
    basis: str | None = None
    date: Day | None = None
    failing_since: datetime | None = None


class StillHeld(Answer):
    searched: bool
    cited_conversations: list[str]
    turns: list[TurnRef]
    titles: list[str]
    records: list[str]


class Receipt(Answer):
    receipt_id: str
    requested_at: datetime
    primary_deleted: int
    versions_deleted: int
    status: str
    gone_everywhere_by: Day | None
    derived: list[Stage]
    retained: list[str]
    via: str | None = None
    turns_deleted: int = 0
    still_held: StillHeld | None = None
    data_policy: DataPolicy


class Turn(Answer):
    turn: int
    state: str
    role: str | None
    text: str | None


class TurnsStored(Answer):
    stored: int
    ignored: int
    turns: list[int] = []  # The numbers that messages were given.


class UserToken(Answer):
    token: str = Field(repr=False)
    expires_at: datetime
    person: str


class Link(Answer):
    url: str
    expires_at: datetime


class Consent(Answer):
    state: str
    history: list[dict[str, Any]]
    processors: list[str] = []


class Namespaces(Answer):
    namespaces: list[str]


class Event(Answer):
    request_id: str
    operation: str
    status: str
    replayed: bool
    at: datetime


class Visit(Answer):
    actor: str | None
    action: str
    at: datetime
    impersonated: bool


class Used(Answer):
    operation: str
    count: int
    results_returned: int


class Charge(Answer):
    operation: str
    quantity: int
    amount: Decimal
    pricing_version: str
    environment: str


class Usage(Answer):
    usage: list[Used]
    charges: list[Charge]


class Capability(Answer):
    name: str
    status: str
    required_before_promotion: list[str]


class Capabilities(Answer):
    capabilities: list[Capability]
