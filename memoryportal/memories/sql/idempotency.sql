-- Waits for any request that holds the same idempotency key, and gives the key's row if it is new enough.
CREATE FUNCTION memories_claim(mark bytea, kept_since timestamptz)
RETURNS TABLE (body bytea, request_id text, answer text) LANGUAGE tuned_plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(('x' || encode(substr(mark, 1, 8), 'hex'))::bit(64)::bigint);
    RETURN QUERY SELECT k.body, k.request_id, k.answer::text FROM memories_idempotencykey k
    WHERE k.fingerprint = mark AND k.at > kept_since;
END $$;

-- `claim` is idempotency.Claim. A key past its life may still have a row.
CREATE FUNCTION memories_keep_answer(claim jsonb, first_answer jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memories_idempotencykey (organisation_id, person_id, fingerprint, body, namespace, request_id, at, answer)
    SELECT organisation_id, person_id, fingerprint, body, namespace, request_id, at, first_answer
    FROM jsonb_populate_record(NULL::memories_idempotencykey, claim)
    ON CONFLICT (fingerprint) DO UPDATE
    SET body = excluded.body, request_id = excluded.request_id, at = excluded.at, answer = excluded.answer;
END $$;
