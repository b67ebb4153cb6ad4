"""A JSON document with an Ed25519 signature. Checking one needs the public key and nothing else."""

import json
from collections.abc import Mapping
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from memoryportal.core.errors import Conflict, Invalid

FORMAT = "memoryportal-receipt"
FORMAT_VERSION = 1


def public_key_of(seed: bytes) -> str:
    return bytes(Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()).hex()


def signed(content: Mapping[str, Any], seed: bytes) -> str:
    document = {"format": FORMAT, "version": FORMAT_VERSION, **content, "public_key": public_key_of(seed)}
    signature = Ed25519PrivateKey.from_private_bytes(seed).sign(_as_signed(document))
    return json.dumps({**document, "signature": signature.hex()}, indent=2, ensure_ascii=False) + "\n"


def verified(file: bytes, public_key: str) -> dict[str, Any]:
    """The key must come from elsewhere: anyone can sign a document with the key that it names."""
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
    except ValueError:
        raise Invalid("--key must be the 64 characters that `receipt key` prints.") from None
    try:
        document: dict[str, Any] = json.loads(file, object_pairs_hook=_each_name_once)
        signature, named = bytes.fromhex(document.pop("signature")), document["public_key"]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Invalid("This is not a signed Memory Portal receipt; check the file.") from None
    try:
        key.verify(signature, _as_signed(document))
    except InvalidSignature:
        cause = "was changed after it was signed" if named == public_key.lower() else "was not signed with that key"
        raise Conflict(f"Not valid: this receipt {cause}.") from None
    return document


def _as_signed(document: Mapping[str, Any]) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def _each_name_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Else a reader could be shown one value, and the signature be checked on another."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError
    return dict(pairs)
