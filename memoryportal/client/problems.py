"""The server's refusals, as exceptions."""

from typing import Any

import httpx


class MemoryPortalError(Exception):
    """`code` is stable, and `detail` names the cause and the cure. `status` is None if nothing answered."""

    def __init__(
        self,
        detail: str,
        *,
        code: str,
        status: int | None = None,
        request_id: str | None = None,
        data_policy: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail, self.code, self.status = detail, code, status
        self.request_id, self.data_policy = request_id, data_policy

    def __reduce__(self) -> tuple[Any, ...]:
        return Exception.__new__, (type(self), self.detail), vars(self)  # So that it can cross a process pool.


class Unauthenticated(MemoryPortalError):
    pass


class Forbidden(MemoryPortalError):
    pass


class MemoryOff(Forbidden):
    """The person has not consented, or their organisation has switched storage off."""


class NotFound(MemoryPortalError):
    pass


class Conflict(MemoryPortalError):
    pass


class Suppressed(Conflict):
    """This was deleted or corrected, so it is not learned again."""


class Pinned(Conflict):
    """What this would replace has been corrected or confirmed."""


class Gone(MemoryPortalError):
    pass


class Invalid(MemoryPortalError):
    pass


class RateLimited(MemoryPortalError):
    retry_after: int = 0


class Unavailable(MemoryPortalError):
    pass


_BY_CODE = {"consent_required": MemoryOff, "storage_inactive": MemoryOff, "suppressed": Suppressed, "pinned": Pinned}
_BY_STATUS = {
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Gone,
    413: Invalid,
    422: Invalid,
    429: RateLimited,
    **dict.fromkeys((502, 503, 504), Unavailable),
}


def error_of(response: httpx.Response) -> MemoryPortalError:
    is_ours = response.headers.get("Content-Type", "").startswith("application/problem+json")
    problem = response.json() if is_ours else {}
    code, status = problem.get("code", "unexpected_answer"), response.status_code
    error = (_BY_CODE.get(code) or _BY_STATUS.get(status, MemoryPortalError))(
        problem.get("detail", f"The answer ({status}) was not Memory Portal's; check the address and any proxy."),
        code=code,
        status=status,
        request_id=response.headers.get("X-Request-Id"),
        data_policy=problem.get("data_policy"),
    )
    if isinstance(error, RateLimited) and response.headers.get("Retry-After", "").isdecimal():
        error.retry_after = int(response.headers["Retry-After"])
    return error


def unreachable(error: httpx.HTTPError) -> Unavailable:
    detail = f"Memory Portal did not answer ({type(error).__name__}); check its address and that it is running."
    return Unavailable(detail, code="unreachable")
