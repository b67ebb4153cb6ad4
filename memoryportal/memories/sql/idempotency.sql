-- Waits for any request that holds the same idempotency key. The planner inlines it.
CREATE FUNCTION memories_lock_key(mark bytea) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(('x' || encode(substr(mark, 1, 8), 'hex'))::bit(64)::bigint)
$$;

-- Holds the key, and gives its row if it has one. A row from before `kept_since` is removed instead.
CREATE FUNCTION memories_claim(mark bytea, kept_since timestamptz)
RETURNS TABLE (body bytea, request_id text, answer text) LANGUAGE tuned_plpgsql AS $$
DECLARE
    kept_at timestamptz;
BEGIN
    PERFORM memories_lock_key(mark);
    SELECT k.body, k.request_id, k.answer::text, k.at INTO body, request_id, answer, kept_at
    FROM memories_idempotencykey k WHERE k.fingerprint = mark;
    IF kept_at > kept_since THEN
        RETURN NEXT;
    ELSIF FOUND THEN
        DELETE FROM memories_idempotencykey WHERE fingerprint = mark;
    END IF;
END $$;

-- `claim` is idempotency.Claim. False if the key has a row already, and null without a claim.
-- It locks no row that is there, so a deletion never waits for it.
CREATE FUNCTION memories_keep_answer(claim jsonb, first_answer jsonb) RETURNS boolean LANGUAGE plpgsql STRICT AS $$
DECLARE
    k memories_idempotencykey := jsonb_populate_record(NULL::memories_idempotencykey, claim);
BEGIN
    k.answer := first_answer;
    INSERT INTO memories_idempotencykey SELECT k.* WHERE memories_lock_key(k.fingerprint) IS NOT NULL ON CONFLICT DO NOTHING;
    RETURN FOUND;
END $$;
