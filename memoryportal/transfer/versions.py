"""Turns a memory line into the version that it would be, with its assertions. What it does not say stays unknown."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from memoryportal.accounts.principal import PORTAL
from memoryportal.core.asking import Marks, assertion_in, version_in
from memoryportal.core.assertions import Act, Assertion, Channel, Derivation
from memoryportal.core.drafts import references_in
from memoryportal.core.records import UNDATED, HeldVersion
from memoryportal.transfer.lines import AssertionLine, MemoryLine


def version_of(line: MemoryLine, marks: Marks, import_id: str, *, never_citing: Collection[str]) -> HeldVersion:
    assertions = [
        replace(
            assertion,
            import_id=import_id,
            references=[each for each in assertion.references if each.conversation_id not in never_citing],
        )
        for assertion in _assertions_in(line)
    ]
    new = version_in(line, assertions, marks, import_id=import_id)
    new.written_at = line.written_at
    new.take_files_word(pinned=line.pinned, confirmed_at=line.confirmed_at)
    if line.id and not (line.external_id or line.record_id):
        new.external_ids = [line.id]
    new.record.use_count, new.record.last_used_at = line.use_count or 0, line.last_used_at
    return new


def in_order(earlier: Sequence[MemoryLine], current: MemoryLine) -> list[MemoryLine]:
    return list(earlier) if current.id else sorted(earlier, key=lambda line: line.written_at or UNDATED)


def link_history(history: Sequence[tuple[MemoryLine, HeldVersion]]) -> None:
    """Each version replaces the one that it names. In a file that gives no ids, that is the one before it."""
    by_id, previous = {line.id: version for line, version in history[:-1] if line.id}, None
    for line, version in history:
        version.replaces, previous = by_id.get(line.supersedes or "") if line.id else previous, version


def _assertions_in(line: MemoryLine) -> list[Assertion]:
    if line.assertions:
        return list(map(_as_given, line.assertions))
    first = assertion_in(line, Channel.IMPORT, written_at=line.written_at)
    if not line.record_id:
        return [first]
    # Release 0.1.0 exported the citations of every repeat in one list. Only the first can be the first write's own.
    own = 0 if _was_typed_or_corrected(line) else 1
    also = Assertion(Derivation.UNKNOWN, Channel.IMPORT, Act.ALSO_CITED, expires_at=line.expires_at)
    others = [replace(also, references=[reference]) for reference in first.references[own:]]
    return [replace(first, references=first.references[:own]), *others]


def _was_typed_or_corrected(line: MemoryLine) -> bool:
    is_direct = line.source is not None and line.source.type == "direct_user_input"
    return is_direct and (line.written_by == PORTAL or bool(line.pinned and line.supersedes))


def _as_given(given: AssertionLine) -> Assertion:
    return Assertion(
        given.derivation,
        Channel.IMPORT,
        given.act,
        given.typed,
        given.written_by,
        given.source.type if given.source else None,
        given.source.id if given.source else None,
        given.written_at,
        given.expires_at,
        references=references_in(given.evidence),
        event_time=given.event_time,
    )
