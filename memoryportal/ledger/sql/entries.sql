-- As procrastinate's `defer`, for routines that must enqueue within their one round trip.
CREATE FUNCTION enqueue_job(queue text, task text, arguments jsonb, at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM procrastinate_defer_jobs_v1(
        ARRAY[ROW(queue, task, 0, NULL, NULL, arguments, at)::procrastinate_job_to_defer_v1]);
END $$;

CREATE FUNCTION ledger_append(entry_id text, entry_kind text, now timestamptz, entry_facts jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger_entry (public_id, kind, at, facts) VALUES (entry_id, entry_kind, now, entry_facts);
    PERFORM enqueue_job('default', 'copy_ledger', '{}', NULL);
END $$;
