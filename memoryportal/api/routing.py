"""What every route has in common: a bearer credential, strict JSON, and no parameter that it does not know."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_type_hints

from django.http import HttpRequest
from ninja import Router
from ninja.parser import Parser
from ninja.security import HttpBearer
from pydantic_core import from_json

from memoryportal.accounts.credentials import BEARER_KINDS, resolve
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.rate_limit import rate_limiter
from memoryportal.core.errors import Forbidden, Invalid
from memoryportal.core.json_extent import excess_in
from memoryportal.core.limits import Input, PageSize, checked, printable_field

MOST_BODY_VALUES = 100_000  # The fullest body that a route takes has about 41,000.


class ApiRequest(HttpRequest):
    auth: Principal
    answers_for: str  # The request whose answer this is: itself, or the one that it replays.


class Paging(Input):
    limit: PageSize = 50
    cursor: str | None = None


class Token(HttpBearer):
    """A credential that acts for a person."""

    def __call__(self, request: HttpRequest) -> Principal:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        return self.authenticate(request, secret.strip() if scheme.lower() == "bearer" else "")

    def authenticate(self, request: HttpRequest, token: str) -> Principal:
        principal = resolve(token, BEARER_KINDS)
        request.auth = principal  # type: ignore[attr-defined]  # Now, so that a refusal leaves its event.
        rate_limiter.count(principal)
        self.admit(principal)
        return principal

    def admit(self, principal: Principal) -> None:
        """The product checks again; this makes the wrong kind of credential a 403 whatever the body holds."""
        principal.require_person()


class ApplicationKey(Token):
    def admit(self, principal: Principal) -> None:
        if not principal.can(Ability.MINT_USER_TOKENS):
            raise Forbidden("This route takes an application key, which `key create` makes.")


class StrictJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        if excess_in(request.body, most_values=MOST_BODY_VALUES):
            raise Invalid("body: holds more than 100,000 values, which no route takes; send it in parts.")
        try:
            return from_json(request.body, allow_inf_nan=False)
        except ValueError as error:
            raise Invalid(f"body: is not valid UTF-8 JSON ({error}).") from None


class StrictRouter(Router):
    """Ninja ignores what a view does not ask for. Here `?user_id=…` must fail, not seem to work.

    A view takes its query as one model named `query`, and its body as one named `body`.
    """

    def add_api_operation(self, path: str, methods: list[str], view_func: Callable[..., Any], **options: Any) -> None:
        models = get_type_hints(view_func)
        known = {field.alias or name for name, field in models.get("query", Input).model_fields.items()}

        @wraps(view_func)
        def strict_view(request: HttpRequest, **arguments: Any) -> Any:
            for name, values in request.GET.lists():
                if name not in known:
                    raise Invalid(f"{printable_field(name)}: is not a parameter of this route, so leave it out.")
                if len(values) > 1:
                    raise Invalid(f"{name}: is given more than once, so send one value.")
            if "body" not in models and request.body:
                checked(Input, StrictJson().parse_body(request), name="body")
            return view_func(request, **arguments)

        super().add_api_operation(path, methods, strict_view, **options)
