-- The worker looks for entries that are not yet in the folder, so none needs a job of its own.
CREATE FUNCTION ledger_append(entry_id text, entry_kind text, now timestamptz, entry_facts jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger_entry (public_id, kind, at, facts) VALUES (entry_id, entry_kind, now, entry_facts);
END $$;
