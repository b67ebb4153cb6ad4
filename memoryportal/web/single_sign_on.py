"""The browser's trip to an OpenID Connect provider and back. Authlib checks state, PKCE, nonce and the ID token."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import decorator_from_middleware

from memoryportal.accounts.models import Issuer
from memoryportal.accounts.organisations import find_organisation
from memoryportal.accounts.single_sign_on import get_issuer, redirect_address, sign_in_with_claims
from memoryportal.core.errors import Forbidden
from memoryportal.web.pages import next_path, public_page
from memoryportal.web.sign_in import start_session

logger = logging.getLogger(__name__)

# A signed cookie that lasts for the trip. It is not the sign-in, and no other page has it.
with_trip_state = decorator_from_middleware(SessionMiddleware)


@with_trip_state
@public_page("GET")
def start(request: HttpRequest) -> HttpResponse:
    issuer = get_issuer(find_organisation(request.GET.get("organisation", "").strip().lower()))
    request.session.clear()
    request.session["next"] = next_path(request)
    with _provider(issuer) as provider:
        return redirect(provider.authorize_redirect(request, redirect_address(issuer.organisation)).url)


@with_trip_state
@public_page("GET")
def callback(request: HttpRequest, slug: str) -> HttpResponse:
    issuer = get_issuer(find_organisation(slug))
    with _provider(issuer) as provider:
        # Left to itself, Authlib takes a token for another audience if it names us as the authorised party.
        required = {"iss": provider.server_metadata["issuer"], "aud": issuer.client_id}
        checks = {claim: {"essential": True, "values": [value]} for claim, value in required.items()}
        token = provider.authorize_access_token(request, claims_options=checks)
        claims = dict(token["userinfo"])
        if issuer.organisation.oidc_subject_claim not in claims:
            more = provider.userinfo(token=token)
            claims = {**more, **claims} if more["sub"] == claims["sub"] else claims
    session = sign_in_with_claims(issuer, claims, next_path=request.session.get("next", "/"))
    request.session.flush()
    return start_session(request, session)


@contextmanager
def _provider(issuer: Issuer) -> Iterator[Any]:
    from authlib.integrations.django_client import OAuth  # Large, and most processes never need it.

    try:
        provider = OAuth().register(
            issuer.organisation.slug,  # Part of the state's key, so that one issuer's answer is no good at another's.
            client_id=issuer.client_id,
            client_secret=issuer.client_secret,
            server_metadata_url=f"{issuer.url}/.well-known/openid-configuration",
            client_kwargs={"scope": "openid profile email", "code_challenge_method": "S256", "default_timeout": 10},
        )
        if provider.load_server_metadata()["issuer"].rstrip("/") != issuer.url:
            raise ValueError("The discovery document names another issuer.")
        yield provider
    except Exception as error:  # Authlib, joserfc and requests share no base class.
        logger.warning("Single sign-on failed for %s.", issuer.organisation.slug, exc_info=error)
        raise Forbidden("Single sign-on failed.", code="sso_failed") from None
