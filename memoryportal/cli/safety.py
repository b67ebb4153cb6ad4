"""Refuses to serve other machines with settings that would give sign-ins or memories away."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from memoryportal.core.errors import Invalid
from memoryportal.host import home

SHORTEST_SECRET_KEY = 32
_EVERYONE = {"*", "0.0.0.0/0", "::/0"}


def require_safe_address(host: str) -> None:
    public = urlsplit(os.environ.get("MEMORYPORTAL_URL", ""))
    if not public.hostname and not _is_this_machine(host):
        raise Invalid(
            f"Listening on {host} needs a public address; put an HTTPS proxy in front and set MEMORYPORTAL_URL to it."
        )
    if not public.hostname or _is_this_machine(public.hostname):
        return
    if public.scheme != "https":
        raise Invalid(
            "MEMORYPORTAL_URL is a public address without https, so sign-ins and memories would travel in the clear; "
            "put an HTTPS proxy in front and use its address."
        )
    if len(home.secret_key()) < SHORTEST_SECRET_KEY or len(set(home.secret_key())) < 5:
        raise Invalid(
            "MEMORYPORTAL_SECRET_KEY is too easy to guess for a public address; use one from `openssl rand -hex 32`."
        )
    if _EVERYONE & set(home.trusted_proxies()):
        raise Invalid(
            "MEMORYPORTAL_TRUSTED_PROXIES trusts everyone, so anyone could evade the limit on sign-in attempts; "
            "name the proxy's own address."
        )


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
