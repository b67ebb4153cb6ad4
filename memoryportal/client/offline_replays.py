"""One person's idempotency keys in the offline fixture."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from memoryportal.core.idempotency import body_of, require_same_body
from memoryportal.core.ids import new_id

T = TypeVar("T")


class Done(NamedTuple, Generic[T]):
    result: T  # It names records and holds no text, so a replay shows them as they are now.
    request_id: str
    is_replay: bool = False


class Replays:
    def __init__(self) -> None:
        self._by_namespace: dict[str, dict[Hashable, tuple[object, Done[Any]]]] = {}

    def once(self, namespace: str, key: Hashable | None, fields: dict[str, Any], act: Callable[[], T]) -> Done[T]:
        kept, body = self._by_namespace.setdefault(namespace, {}), body_of(fields)
        if key in kept:
            first_body, first = kept[key]
            require_same_body(first_body, body)
            return first._replace(is_replay=True)
        done = Done(act(), new_id("req"))
        if key is not None:
            kept[key] = body, done
        return done

    def drop_keys_of(self, namespace: str) -> None:
        self._by_namespace.pop(namespace, None)
