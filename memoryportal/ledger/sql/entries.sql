-- It also queues the job that copies the entry out, as procrastinate's `defer` would, within the one round trip.
CREATE FUNCTION ledger_append(entry_id text, entry_kind text, now timestamptz, entry_facts jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger_entry (public_id, kind, at, facts) VALUES (entry_id, entry_kind, now, entry_facts);
    PERFORM procrastinate_defer_jobs_v1(
        ARRAY[ROW('default', 'copy_ledger', 0, NULL, NULL, '{}', NULL)::procrastinate_job_to_defer_v1]);
END $$;
