"""Sends statements without waiting for each answer, by libpq's pipeline mode, so that we work while the database does.

psycopg's own pipeline waits after BEGIN, and for everything sent before it gives any rows, which is most of the gain.
"""

import select
from collections import deque, namedtuple
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from typing import Any

from django.conf import settings
from django.db import connections
from psycopg import Error, OperationalError
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus, Format, PipelineStatus, TransactionStatus
from psycopg.pq.abc import PGresult


@dataclass(slots=True)
class Sent:
    """A statement, its preparation, or with neither a point of synchronisation."""

    statement: str | None = None
    prepares: str | None = None
    result: PGresult | None = None
    failure: Error | None = None  # Its own, or that of what it needed first, such as its preparation.


class Pipeline:
    """Of one connection. Django cannot use that connection between a `send` and the next `settle`."""

    def __init__(self, database: Any) -> None:
        self.database, self.driver = database, database.connection
        self.is_batching = False
        self._libpq, self._adapters = self.driver.pgconn, Transformer(self.driver)
        self._unanswered: deque[Sent] = deque()
        self._failures: list[Error] = []  # Those that have not been raised.
        # Another database may be behind a PgBouncer, which can lose a prepared statement.
        self._prepared: dict[str, bytes] | None = {} if settings.PRIVATE_CLUSTER else None
        self._numbers, self._talking = count(), _Talking(database)
        self._row_makers: dict[str | None, Callable[[Any], Any]] = {}

    def send(self, statement: str, parameters: Sequence[Any] = (), *, answers: bool = True) -> Sent:
        """Parameters are $1, $2…, and take their types from the statement. Outside a transaction, it must answer."""
        self.database.validate_no_broken_transaction()
        if self.database.queries_logged:
            self.database.queries_log.append({"sql": statement, "time": "0.000"})
        with self.database.wrap_database_errors:
            values = self._adapters.dump_sequence(parameters, [PyFormat.TEXT] * len(parameters))
        with self._talking:
            if self._libpq.pipeline_status == PipelineStatus.OFF:
                self._libpq.enter_pipeline_mode()
                if not self.driver.autocommit and self._libpq.transaction_status == TransactionStatus.IDLE:
                    self._queue("BEGIN", None)
            sent = self._queue(statement, values)
            if self.driver.autocommit:
                self._libpq.send_flush_request()  # The rows then come before the commit, and are read during it.
            if answers:
                self._synchronise()
            self._flush()
        return sent

    def rows(self, sent: Sent) -> list[Any]:
        """Named tuples. In a transaction, it raises the error of any statement up to this one; else only its own."""
        with self._talking:
            while sent.result is None:
                self._receive()
        if self._failures and not self.driver.autocommit:
            self.settle()
        if sent.failure:
            self._failures = [each for each in self._failures if each is not sent.failure]
            with self.database.wrap_database_errors:
                raise sent.failure
        if sent.statement not in self._row_makers:
            self._row_makers[sent.statement] = _row_maker(tuple(map(sent.result.fname, range(sent.result.nfields))))
        self._adapters.set_pgresult(sent.result)
        rows = self._adapters.load_rows(0, sent.result.ntuples, self._row_makers[sent.statement])
        self._adapters.set_pgresult(None, set_loaders=False)
        return rows

    def settle(self) -> None:
        """Waits for everything that was sent, and raises the first error that has not been raised."""
        if self.driver.closed or self._libpq.pipeline_status == PipelineStatus.OFF:
            return
        with self._talking:
            if not self._unanswered or self._unanswered[-1].statement:
                self._synchronise()
                self._flush()
            while self._unanswered:
                self._receive()
            self._libpq.exit_pipeline_mode()
        if failures := self._failures:
            self._failures = []
            with self.database.wrap_database_errors:
                raise failures[0]

    def _queue(self, statement: str, values: Any) -> Sent:
        if self._prepared is None:
            self._libpq.send_query_params(statement.encode(), values, result_format=Format.BINARY)
        else:
            if statement not in self._prepared:
                self._prepared[statement] = b"memoryportal_%d" % next(self._numbers)
                self._libpq.send_prepare(self._prepared[statement], statement.encode())
                self._unanswered.append(Sent(prepares=statement))
            self._libpq.send_query_prepared(self._prepared[statement], values, result_format=Format.BINARY)
        self._unanswered.append(sent := Sent(statement))
        return sent

    def _synchronise(self) -> None:
        self._libpq.pipeline_sync()
        self._unanswered.append(Sent())

    def _receive(self) -> None:
        result = self._next_result() or self._next_result()  # None stands between two statements' results.
        if result is None:
            raise OperationalError("The database did not answer.")
        status, first = result.status, self._unanswered[0]
        if status == ExecStatus.FATAL_ERROR:
            self._failures.append(error_from_result(result))
        if status in (ExecStatus.FATAL_ERROR, ExecStatus.PIPELINE_ABORTED):
            first.failure = self._failures[-1]
        if first.prepares and self._prepared and status != ExecStatus.COMMAND_OK:
            del self._prepared[first.prepares]
        if first.statement or first.prepares or status == ExecStatus.PIPELINE_SYNC:  # Else a commit has failed.
            self._unanswered.popleft().result = result

    def _next_result(self) -> PGresult | None:
        while self._libpq.is_busy():
            self._wait_for(select.POLLIN)
        result: PGresult | None = self._libpq.get_result()
        return result

    def _flush(self) -> None:
        while self._libpq.flush():
            self._wait_for(select.POLLIN | select.POLLOUT)  # The database may wait for us to read before it reads on.

    def _wait_for(self, events: int) -> None:
        socket = select.poll()
        socket.register(self._libpq.socket, events)
        socket.poll()
        self._libpq.consume_input()


class _Talking:
    """After a lost connection or a Ctrl-C, nobody knows which answer is whose, so the connection is given up."""

    def __init__(self, database: Any) -> None:
        self._driver, self._as_djangos_error = database.connection, database.wrap_database_errors

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        if kind:
            self._driver.close()
            self._as_djangos_error.__exit__(kind, *error)


def pipeline() -> Pipeline:
    """Of Django's connection, which it opens or checks as a cursor would."""
    database: Any = connections["default"]
    database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    if (kept := getattr(database, "pipeline", None)) is None or kept.driver is not database.connection:
        kept = database.pipeline = Pipeline(database)
    return kept


@cache
def _row_maker(names: tuple[bytes, ...]) -> Callable[[Any], Any]:
    return partial(tuple.__new__, namedtuple("Row", [name.decode() for name in names], rename=True))
