-- Whether a key that was answered then is still known. idempotency.KEY_LIFE says the same for the nightly clearing.
CREATE FUNCTION memories_key_lives(answered timestamptz, now timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT answered > now - interval '168 hours'
$$;

-- Nulls, if the key is not known.
CREATE FUNCTION memories_first_answer(mark bytea, now timestamptz, OUT body bytea, OUT request_id text, OUT answer text)
LANGUAGE tuned_plpgsql AS $$
BEGIN
    SELECT k.body, k.request_id, k.answer INTO body, request_id, answer FROM memories_idempotencykey k
    WHERE k.fingerprint = mark AND memories_key_lives(k.at, now);
END $$;

-- `claim` is idempotency.Claim. False if the key has an answer already; it waits for a request that is giving it one.
CREATE FUNCTION memories_keep_answer(claim jsonb, first_answer jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    k memories_idempotencykey := jsonb_populate_record(NULL::memories_idempotencykey, claim);
BEGIN
    INSERT INTO memories_idempotencykey AS kept
        (organisation_id, person_id, fingerprint, body, namespace, request_id, at, answer)
    VALUES (k.organisation_id, k.person_id, k.fingerprint, k.body, k.namespace, k.request_id, k.at, first_answer)
    ON CONFLICT (fingerprint) DO UPDATE
    SET body = excluded.body, request_id = excluded.request_id, at = excluded.at, answer = excluded.answer
    WHERE NOT memories_key_lives(kept.at, excluded.at);
    RETURN FOUND;
END $$;
