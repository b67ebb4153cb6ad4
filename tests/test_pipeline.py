"""Statements that are sent without waiting still run in order, fail loudly, and commit together or not at all."""

import os
import signal
import threading

import psycopg
import pytest
from django.db import (
    DataError,
    IntegrityError,
    InternalError,
    OperationalError,
    ProgrammingError,
    connection,
    transaction,
)

from memoryportal.db.batching import batched, batched_transaction
from memoryportal.db.calls import ask_sql, call_sql, committing, read_first, run_sql, send_sql

_NOTES = """
CREATE TABLE notes (number int UNIQUE DEFERRABLE INITIALLY DEFERRED);
CREATE FUNCTION note(int) RETURNS int LANGUAGE sql AS 'INSERT INTO notes VALUES (100 / $1) RETURNING number'
"""
ODD_TRIES_FAIL = """
CREATE TEMPORARY SEQUENCE tries;
CREATE FUNCTION pg_temp.odd_tries_fail() RETURNS int LANGUAGE plpgsql AS $$
BEGIN IF nextval('tries') % 2 = 1 THEN RAISE internal_error; END IF; RETURN currval('tries'); END $$
"""


@pytest.fixture(params=["prepared", "unprepared"])
def committed(transactional_db, settings, request):
    """What another connection sees."""
    address = {name: value for name, value in connection.get_connection_params().items() if name != "cursor_factory"}
    if request.param == "unprepared":
        settings.PRIVATE_CLUSTER = None
    connection.close()
    with psycopg.connect(**address, autocommit=True) as other:
        other.execute(_NOTES)
        yield lambda: sorted(number for (number,) in other.execute("SELECT * FROM notes"))
        connection.close()
        other.execute("DROP FUNCTION note; DROP TABLE notes")


def test_a_batch_keeps_its_order_and_commits_as_one(committed):
    seen_on_commit = []
    with batched_transaction():
        transaction.on_commit(lambda: seen_on_commit.extend(committed()))
        first = ask_sql("note", 100)
        send_sql("note", 50)
        assert (run_sql("SELECT count(*) FROM notes"), committed()) == ([(2,)], [])
        last = ask_sql("note", 25)

    assert (first()[0].note, last()[0].note, committed(), seen_on_commit) == (1, 4, [1, 2, 4], [1, 2, 4])


@pytest.mark.parametrize(
    ("mishap", "error"),
    [
        (lambda: send_sql("note", 0), DataError),
        (lambda: (send_sql("note", 0), ask_sql("reverse", "not yet prepared")), DataError),
        (lambda: (ask_sql("note", 0), call_sql("reverse", "not yet prepared")), DataError),
        (lambda: (send_sql("note", 0), run_sql("SELECT 1")), DataError),
        (lambda: send_sql("reverse", "\0"), DataError),
        (lambda: send_sql("note", 100), IntegrityError),  # Only the commit finds it.
        (lambda: int("ours"), ValueError),
    ],
)
def test_a_failure_is_raised_and_undoes_all_and_the_next_batch_works(committed, mishap, error):
    with pytest.raises(error), batched_transaction():
        send_sql("note", 100)
        mishap()
        send_sql("note", 50)
    assert committed() == []

    with batched_transaction():
        send_sql("note", 25)
        reversed_ = ask_sql("reverse", "ab")

    assert (committed(), reversed_()[0].reverse) == ([4], "ba")


def test_an_inner_batch_fails_alone_and_commits_nothing_by_itself(committed):
    with batched_transaction():
        send_sql("note", 100)
        with pytest.raises(DataError), batched_transaction():
            send_sql("note", 50)
            send_sql("note", 0)
        with batched_transaction():
            send_sql("note", 25)
        assert committed() == []

    assert committed() == [1, 4]


def test_a_batch_that_is_marked_for_rollback_does_not_commit(committed):
    with batched_transaction():
        send_sql("note", 100)
        transaction.set_rollback(True)

    assert committed() == []


def test_outside_a_transaction_each_routine_of_a_batch_commits_or_fails_by_itself(committed):
    with pytest.raises(DataError), batched():
        first, failed, failed_too = ask_sql("note", 100), ask_sql("note", 0), ask_sql("note", 0)
        never_prepared = ask_sql("no_such_routine")
        ask_sql("note", 50)

    assert (committed(), first()[0].note) == ([1, 2], 1)
    for answer, error in ((failed, DataError), (failed_too, DataError), (never_prepared, ProgrammingError)):
        with pytest.raises(error):
            answer()


def test_only_the_routine_that_met_a_restore_is_sent_again(committed):
    run_sql(ODD_TRIES_FAIL)
    with batched():
        asked, later = ask_sql("pg_temp.odd_tries_fail"), ask_sql("note", 100)
        assert (asked()[0].odd_tries_fail, later()[0].note) == (2, 1)

    with pytest.raises(InternalError), batched():
        ask_sql("pg_temp.odd_tries_fail")
        ask_sql("note", 50)()
    assert (committed(), asked()[0].odd_tries_fail) == ([1, 2], 2)


def test_sending_one_routine_again_loses_no_other_error(committed):
    run_sql(ODD_TRIES_FAIL)
    call_sql("note", 100)

    with pytest.raises(IntegrityError), batched():
        asked, _fails_to_commit = ask_sql("pg_temp.odd_tries_fail"), ask_sql("note", 100)
        assert asked()[0].odd_tries_fail == 2


def test_a_statement_whose_preparation_met_a_restore_is_sent_again(committed):
    """An array's literal is read when its statement is parsed, and that runs the domain's check."""
    run_sql(ODD_TRIES_FAIL + "; CREATE DOMAIN pg_temp.tried AS int CHECK (pg_temp.odd_tries_fail() > 0)")

    assert read_first("SELECT cardinality('{7}'::pg_temp.tried[]) AS size")[0].size == 1
    assert run_sql("SELECT currval('tries')") == [(2,)]


def test_rows_that_were_read_early_count_for_nothing_if_the_commit_fails(committed):
    with committing("note", 100) as rows:
        assert rows[0].note == 1
    assert committed() == [1]

    with pytest.raises(IntegrityError), committing("note", 100) as rows:
        assert rows[0].note == 1

    assert (committed(), call_sql("note", 50)[0].note) == ([1], 2)


def test_much_in_both_directions_does_not_jam(committed):
    with batched_transaction():
        answers = [ask_sql("reverse", "ab" * 1_000_000) for _ in range(3)]

    assert [answer()[0].reverse for answer in answers] == ["ba" * 1_000_000] * 3


def test_a_lost_connection_is_an_operational_error_and_is_replaced(committed):
    ((backend,),) = run_sql("SELECT pg_backend_pid()")
    with pytest.raises(OperationalError), batched_transaction():
        send_sql("note", 100)
        send_sql("pg_terminate_backend", backend)

    assert (call_sql("note", 50)[0].note, committed()) == (2, [2])


def test_after_an_interruption_no_answer_goes_to_the_wrong_question(committed):
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt), batched_transaction():
        send_sql("note", 100)
        call_sql("pg_sleep", 0.4)

    assert (call_sql("note", 50)[0].note, committed()) == (2, [2])


def test_what_is_read_during_a_commit_counts_for_nothing_if_that_fails(committed):
    read = []
    with batched_transaction([lambda: read.append(asked()[0].note)]):
        asked = ask_sql("note", 100)
    assert (read, committed()) == ([1], [1])

    with pytest.raises(IntegrityError), batched_transaction([lambda: read.append(asked()[0].note)]):
        send_sql("note", 50)
        asked = ask_sql("note", 100)
    assert (read, committed()) == ([1, 1], [1])

    with pytest.raises(DataError), batched_transaction([lambda: read.append(asked()[0].note)]):
        send_sql("note", 0)
        asked = ask_sql("note", 50)
    assert (read, committed(), call_sql("note", 25)[0].note) == ([1, 1], [1], 4)
