"""The ways in which the product says no. A detail names the cause and the cure, and never repeats submitted text."""


class Refusal(Exception):
    status = 400
    code = "refused"
    is_recorded = False  # Whether it has left its operational event.

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        if code:
            self.code = code


class Unauthenticated(Refusal):
    status = 401
    code = "unauthenticated"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    """Missing, or someone else's: the two must look the same."""

    status = 404
    code = "not_found"


class MethodNotAllowed(Refusal):
    status = 405
    code = "method_not_allowed"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class OnHold(Conflict):
    code = "legal_hold"

    def __init__(self, detail: str, *, code: str | None = None, **attempt: str | None) -> None:
        super().__init__(detail, code=code)
        self.attempt = attempt


class Gone(Refusal):
    status = 410
    code = "gone"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class Invalid(Refusal):
    status = 422
    code = "invalid"


class RateLimited(Refusal):
    status = 429
    code = "rate_limited"

    def __init__(self, retry_after: int, *, code: str | None = None) -> None:
        super().__init__(f"Too many requests; try again in {retry_after} seconds.", code=code)
        self.retry_after = retry_after


class ServerError(Refusal):
    status = 500
    code = "server_error"


class Unavailable(Refusal):
    status = 503
    code = "unavailable"


def no_such_record() -> NotFound:
    return NotFound("There is no such record; check the id.")


def no_such_conversation() -> NotFound:
    return NotFound("There is no such conversation; check the id.")


def no_such_receipt() -> NotFound:
    return NotFound("There is no such receipt; check the id.")
