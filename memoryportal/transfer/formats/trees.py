"""Finds the conversation that a reader would see in a tree of messages, however its links are damaged."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Links(NamedTuple):
    parent: str | None
    children: Sequence[str | None]
    role: str | None  # None for an entry that is no message.
    time: float | None


def shown_branch(nodes: Mapping[str, Links], current: str | None) -> list[str | None]:
    """The ids from the first message down to the current one, or else to the newest. None marks a lost message."""
    listers = {child: id_ for id_, node in nodes.items() for child in node.children if child and child != id_}
    in_order = _in_order_of_time(nodes)
    for last in (current, _newest_leaf(nodes, in_order)):
        branch = _climb(nodes, last, listers, in_order)
        if any(id_ and nodes[id_].role for id_ in branch):
            return branch[::-1]
    return []


def _in_order_of_time(nodes: Mapping[str, Links]) -> list[str]:
    """The messages. One with no time stays after the one before it in the file."""
    times, time = {}, 0.0
    for id_, node in nodes.items():
        if node.role:
            times[id_] = time = node.time or time
    return sorted(times, key=times.__getitem__)


def _newest_leaf(nodes: Mapping[str, Links], in_order: list[str]) -> str | None:
    below = {nodes[id_].parent: id_ for id_ in in_order}
    below |= {id_: child for id_, node in nodes.items() for child in node.children if child and child in nodes}
    last, seen = in_order[-1] if in_order else None, set[str | None]()
    while last is not None and last in below and last not in seen:
        seen.add(last)
        last = below[last]
    return last


def _climb(
    nodes: Mapping[str, Links], last: str | None, listers: Mapping[str, str], in_order: list[str]
) -> list[str | None]:
    earlier = dict(zip(in_order[1:], in_order, strict=False))
    root = nodes[in_order[0]].parent if in_order else None  # Every version of the first message has it.
    climbed: list[str | None] = []
    seen = set()
    while last is not None and last in nodes and last not in seen:
        node = nodes[last]
        climbed.append(last)
        seen.add(last)
        if node.parent in nodes and node.parent != last:
            last = node.parent
        elif last in listers:
            last = listers[last]
        elif node.parent in (None, root) and node.role != "assistant":
            break
        else:
            climbed.append(None)
            last = listers.get(node.parent or "") or earlier.get(last)
    return climbed
