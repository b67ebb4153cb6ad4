"""The browser's trip to an OpenID Connect provider and back. Authlib checks PKCE, the nonce and the ID token."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote_plus

from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import decorator_from_middleware

from memoryportal.accounts.models import Issuer
from memoryportal.accounts.organisations import find_organisation
from memoryportal.accounts.single_sign_on import get_issuer, redirect_address, sign_in_with_claims
from memoryportal.core.errors import Forbidden, Unavailable
from memoryportal.web.pages import next_path, public_page
from memoryportal.web.sign_in import start_session

logger = logging.getLogger(__name__)

TRIPS_AT_ONCE = 4  # One for each tab. They share a cookie.

# A signed cookie that lasts for the trip. It is not the sign-in, and no other page has it.
with_trip_state = decorator_from_middleware(SessionMiddleware)


@with_trip_state
@public_page("GET")
def start(request: HttpRequest) -> HttpResponse:
    issuer = get_issuer(find_organisation(request.GET.get("organisation", "").strip().lower()))
    with _failures_explained(issuer):
        trip = _provider(issuer).create_authorization_url(redirect_address(issuer.organisation))
    there = trip.pop("url")
    trip |= {"issuer": issuer.pk, "next": next_path(request)}
    request.session["trips"] = [*request.session.get("trips", []), trip][-TRIPS_AT_ONCE:]
    return redirect(there)


@with_trip_state
@public_page("GET")
def callback(request: HttpRequest, slug: str) -> HttpResponse:
    issuer, trips = get_issuer(find_organisation(slug)), request.session.get("trips", [])
    # With the issuer in it, one provider's answer is no good at another's.
    trip = next((t for t in trips if (t["state"], t["issuer"]) == (request.GET.get("state"), issuer.pk)), None)
    if trip is None:
        raise Forbidden("This browser did not start that sign-in, or it has been used.", code="sso_stale")
    request.session["trips"] = [each for each in trips if each != trip]
    with _failures_explained(issuer):
        claims = _claims(issuer, request, trip)
    return start_session(request, sign_in_with_claims(issuer, claims, next_path=trip["next"]))


def _claims(issuer: Issuer, request: HttpRequest, trip: dict[str, Any]) -> dict[str, Any]:
    from authlib.integrations.base_client import OAuthError

    if "error" in request.GET:
        raise OAuthError(request.GET["error"])
    provider = _provider(issuer)
    token = _redeem(provider, issuer, code=request.GET.get("code", ""), code_verifier=trip["code_verifier"])
    # Left to itself, Authlib takes a token for another audience if it names us as the authorised party.
    required = {"iss": provider.server_metadata["issuer"], "aud": issuer.client_id}
    checks = {claim: {"essential": True, "values": [value]} for claim, value in required.items()}
    claims = dict(provider.parse_id_token(token, nonce=trip["nonce"], claims_options=checks))
    needed = {issuer.organisation.oidc_subject_claim, *(["email"] if issuer.domains else [])}
    if not needed <= claims.keys():
        more = provider.userinfo(token=token)
        claims = {**more, **claims} if more["sub"] == claims["sub"] else claims
    return claims


def _redeem(provider: Any, issuer: Issuer, **grant: str) -> Any:
    """A provider lists its ways of taking a secret, but not which one this client was registered for."""
    from authlib.integrations.base_client import OAuthError

    offered = provider.server_metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
    grant["redirect_uri"] = redirect_address(issuer.organisation)
    if "client_secret_basic" in offered:
        try:  # RFC 6749 has both parts form-encoded, which Authlib leaves out.
            basic = (quote_plus(issuer.client_id), quote_plus(issuer.client_secret))
            return provider.fetch_access_token(auth=basic, **grant)
        except OAuthError as error:
            if error.error != "invalid_client":
                raise
    provider.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return provider.fetch_access_token(**grant)


def _provider(issuer: Issuer) -> Any:
    from authlib.integrations.base_client import OAuthError
    from authlib.integrations.django_client import OAuth  # Large, and most processes never need it.

    provider = OAuth().register(
        issuer.organisation.slug,
        client_id=issuer.client_id,
        client_secret=issuer.client_secret,
        server_metadata_url=f"{issuer.url}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid profile email", "code_challenge_method": "S256", "default_timeout": 10},
    )
    if provider.load_server_metadata()["issuer"].rstrip("/") != issuer.url:
        raise OAuthError("discovery_names_another_issuer")
    return provider


@contextmanager
def _failures_explained(issuer: Issuer) -> Iterator[None]:
    from requests import RequestException

    try:
        yield
    except Exception as error:  # Authlib, joserfc and requests share no base class.
        # The protocol's error code is safe to log. Its description can name the person.
        cause = ascii(str(getattr(error, "error", None) or type(error).__name__)[:60])
        logger.warning("Single sign-on failed for %s: %s.", issuer.organisation.slug, cause)
        if isinstance(error, RequestException):
            raise Unavailable("The provider is not answering.", code="sso_unreachable") from None
        raise Forbidden("Single sign-on failed.", code="sso_failed") from None
