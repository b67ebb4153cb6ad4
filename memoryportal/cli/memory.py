"""The API from a shell. These commands need no database: only MEMORYPORTAL_URL and MEMORYPORTAL_TOKEN."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from memoryportal.cli.output import Json, answer, group
from memoryportal.core.errors import Invalid, Refusal
from memoryportal.host import home

if TYPE_CHECKING:
    from memoryportal.client import Client, Record

memory = group("The API from a shell, with MEMORYPORTAL_URL and MEMORYPORTAL_TOKEN.")
Scope = Literal["user", "org"] | None
Derivation = Literal["stated", "inferred", "unknown"]
Filter = Annotated[str | None, typer.Option(help='JSON, such as {"metadata.topic": "rail"}.')]


@memory.command()
def write(
    text: str,
    derivation: Derivation = "stated",
    namespace: str | None = None,
    scope: Scope = None,
    key: str | None = None,
    supersedes: str | None = None,
    external_id: str | None = None,
    written_by: str | None = None,
    conversation_id: Annotated[str | None, typer.Option(help="The evidence, with --turn.")] = None,
    turn: int | None = None,
    source_type: Annotated[str | None, typer.Option(help="As in external_application.")] = None,
    source_id: str | None = None,
    idempotency_key: str | None = None,
    as_json: Json = False,
) -> None:
    """Write a memory."""
    if source_id is not None and source_type is None:
        raise Invalid("--source-id needs --source-type; add it.")
    if turn is not None and conversation_id is None:
        raise Invalid("--turn needs --conversation-id; add it.")
    with _client() as client:
        written = client.write(
            text,
            derivation=derivation,
            namespace=namespace,
            scope=scope,
            key=key,
            supersedes=supersedes,
            external_id=external_id,
            written_by=written_by,
            idempotency_key=idempotency_key,
            evidence=None if conversation_id is None else {"conversation_id": conversation_id, "turn": turn},
            source=None if source_type is None else {"type": source_type, "id": source_id},
        )
        answer(as_json, written.as_sent(), f"{written.record.id}\t{written.outcome}")


@memory.command()
def learn(
    conversation_id: str,
    file: Annotated[
        typer.FileBinaryRead | None, typer.Argument(help="A JSON list of messages to store first; - for stdin.")
    ] = None,
    say: Annotated[str | None, typer.Option(help="One message of the person's to store first.")] = None,
    namespace: str | None = None,
    wait: Annotated[float, typer.Option(min=0, help="How many seconds to wait for the result.")] = 300,
    as_json: Json = False,
) -> None:
    """Learn from a conversation's new turns. Exits with 1 if that fails."""
    messages = [*(_messages_in(file.read()) if file else []), *([{"role": "user", "content": say}] if say else [])]
    with _client() as client:
        done = client.learn(conversation_id, messages or None, namespace=namespace, wait=wait)
    if done.status == "failed" and done.error:
        raise Refusal(done.error.detail)
    lines = [f"{each.record_id}\t{each.outcome}" for each in done.written]
    lines += [f"rejected\t{reason}\t{count}" for reason, count in done.rejected.items()]
    nothing = "Nothing new was worth keeping." if done.status == "done" else f"{done.learning_id} is still queued."
    answer(as_json, done.as_sent(), "\n".join(lines) or nothing)


@memory.command()
def recall(
    cue: Annotated[str, typer.Argument()] = "",
    namespace: Annotated[list[str] | None, typer.Option(help="Several are ranked as one.")] = None,
    scope: Scope = None,
    limit: int | None = None,
    filter: Filter = None,
    idempotency_key: str | None = None,
    as_json: Json = False,
) -> None:
    """Recall the memories that bear on a cue. Each counts as retrieved."""
    with _client() as client:
        names = namespace or []
        place: Any = {"namespaces": names} if len(names) > 1 else {"namespace": next(iter(names), None)}
        recalled = client.recall(
            cue, **place, scope=scope, limit=limit, filter=_json_of(filter), idempotency_key=idempotency_key
        )
        answer(as_json, recalled.as_sent(), _lines(recalled.records))


@memory.command("list")
def list_(
    namespace: str | None = None,
    scope: Scope = None,
    derivation: Derivation | None = None,
    key: str | None = None,
    q: Annotated[str | None, typer.Option("--q", help="Words to look for.")] = None,
    limit: int | None = None,
    cursor: str | None = None,
    filter: Filter = None,
    as_json: Json = False,
) -> None:
    """List one page of memories, newest first."""
    with _client() as client:
        page = client.list_page(
            namespace=namespace,
            scope=scope,
            derivation=derivation,
            key=key,
            q=q,
            limit=limit,
            cursor=cursor,
            filter=_json_of(filter),
        )
        document = {"records": [record.as_sent() for record in page.items], "next_cursor": page.next_cursor}
        answer(
            as_json,
            document,
            _lines(page.items),
            aside=f"For more, add --cursor {page.next_cursor}" if page.next_cursor else "",
        )


@memory.command()
def delete(
    ids: Annotated[list[str] | None, typer.Argument()] = None,
    namespace: str | None = None,
    everything: Annotated[bool, typer.Option("--all")] = False,
    relearn: Literal["block", "allow"] | None = None,
    as_json: Json = False,
) -> None:
    """Delete memories by id, a namespace, or all of them."""
    if sum(map(bool, (ids, namespace, everything))) != 1:
        raise Invalid("Say what to delete with exactly one of: ids, --namespace NAME, --all.")
    with _client() as client:
        if ids and len(ids) == 1 and namespace is None and not everything:
            receipt = client.delete(ids[0], relearn=relearn)
        else:
            receipt = client.delete_many(ids=ids or None, namespace=namespace, all=everything, relearn=relearn)
        text = (
            f"Records deleted: {receipt.primary_deleted:,}. The receipt is {client.url}/receipts/{receipt.receipt_id}"
        )
        answer(as_json, receipt.as_sent(), text)


@memory.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="Standard output by default.")] = None,
    format: Annotated[Literal["json", "csv"] | None, typer.Option(help="By the file's name, else JSON.")] = None,
    as_json: Json = False,
) -> None:
    """Export one's own data. It covers this store only."""
    format = format or ("csv" if file and file.suffix.lower() == ".csv" else "json")
    if as_json and format == "csv" and file is None:
        raise Invalid("--json prints JSON, so name a file for the CSV or leave --json out.")
    with _client() as client:
        if file is None:
            return client.export(sys.stdout.buffer, format=format)
        if file.is_dir() or not file.parent.is_dir():
            raise Invalid(f"{file} cannot be written; name a file in a folder that exists.")
        with home.written_whole(file) as opened:
            client.export(opened, format=format)
        answer(as_json, {"file": file}, f"Wrote {file}.")


def token() -> str:
    if not os.environ.get("MEMORYPORTAL_TOKEN", "").strip():
        raise Invalid(
            "MEMORYPORTAL_TOKEN is not set; make a personal token on the settings page, or with `person token`."
        )
    return os.environ["MEMORYPORTAL_TOKEN"].strip()


@contextmanager
def _client() -> Iterator["Client"]:
    from memoryportal.client import Client, MemoryPortalError

    try:
        with Client(home.public_url(), token()) as client:
            yield client
    except MemoryPortalError as error:
        bad_token = (
            "MEMORYPORTAL_TOKEN is not a live token; make a new one on the settings page, or with `person token`."
        )
        raise Refusal(bad_token if error.code == "unauthenticated" else error.detail) from None


def _lines(records: Iterable["Record"]) -> str:
    """A text's line breaks and escape codes must not reach the terminal."""
    rows = [
        (record.id, record.derivation or "shared", "".join(c if c.isprintable() else " " for c in record.text))
        for record in records
    ]
    return "\n".join(map("\t".join, rows)) or "There are none."


def _json_of(given: str | None) -> Any:
    try:
        return json.loads(given) if given else None
    except (ValueError, RecursionError):
        raise Invalid("--filter: must be JSON; put it in single quotes.") from None


def _messages_in(content: bytes) -> list[Any]:
    """A list, or a request that has one under "messages"."""
    try:
        given = json.loads(content)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(messages := given.get("messages") if isinstance(given, dict) else given, list):
        raise Invalid("The file must be a JSON list of messages, each with a role and content.")
    return messages
