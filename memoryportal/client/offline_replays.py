"""One person's idempotency keys in the offline fixture."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from memoryportal.core.idempotency import Identity, body_of, require_same_body
from memoryportal.core.ids import new_id

T = TypeVar("T")


class Done(NamedTuple, Generic[T]):
    result: T  # It names records and holds no text, so a replay shows them as they are now.
    request_id: str
    is_replay: bool = False


class Replays:
    def __init__(self) -> None:
        self._kept: dict[Identity, tuple[object, Done[Any]]] = {}

    def once(self, namespace: str, key: str | None, fields: dict[str, Any], act: Callable[[], T]) -> Done[T]:
        if key is None:
            return Done(act(), new_id("req"))
        identity, body = Identity(namespace, key), body_of(fields)
        if identity in self._kept:
            first_body, first = self._kept[identity]
            require_same_body(first_body, body)
            return first._replace(is_replay=True)
        done = Done(act(), new_id("req"))
        self._kept[identity] = body, done
        return done

    def drop_keys_of(self, namespace: str) -> None:
        self._kept = {identity: kept for identity, kept in self._kept.items() if identity.namespace != namespace}
