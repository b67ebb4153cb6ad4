from memoryportal.answers.base import Answer, Time


class OperationEvent(Answer):
    request_id: str
    operation: str
    scope: str | None
    namespace: str | None
    status: str
    consent: str
    model: str
    latency_ms: float
    replayed: bool
    at: Time
