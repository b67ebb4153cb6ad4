-- Waits for any request that holds the same idempotency key, and gives the key's row if it is less than a week old.
CREATE FUNCTION memories_claim(mark bytea, now timestamptz)
RETURNS TABLE (body bytea, request_id text, answer text) LANGUAGE tuned_plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(('x' || encode(substr(mark, 1, 8), 'hex'))::bit(64)::bigint);
    RETURN QUERY SELECT k.body, k.request_id, k.answer::text FROM memories_idempotencykey k
    WHERE k.fingerprint = mark AND k.at > now - interval '168 hours';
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

-- The commonest write: one to which no rule of write.apply_write applies, so that it starts a record. If any rule
-- might apply, this changes nothing and gives no row.
CREATE FUNCTION memories_start_record(
    version jsonb, checked_consent text, marks bytea[], in_corpus bigint, terms bigint[], frequencies int[],
    claim jsonb, attempt jsonb
) RETURNS SETOF memories_shown LANGUAGE tuned_plpgsql AS $$
DECLARE
    v memories_version := jsonb_populate_record(NULL::memories_version, version);
    total_terms int := (SELECT sum(each) FROM unnest(frequencies) each);
BEGIN
    PERFORM FROM accounts_person WHERE id = v.person_id AND status = 'active' AND consent = checked_consent
    FOR NO KEY UPDATE;
    IF NOT FOUND
        OR claim IS NOT NULL AND EXISTS (SELECT FROM memories_claim((claim ->> 'fingerprint')::bytea, v.written_at))
        OR EXISTS (SELECT FROM memories_guard WHERE person_id = v.person_id AND fingerprint = ANY(marks))
        OR EXISTS (SELECT FROM memories_version WHERE wording = v.wording)
        OR v.key IS NOT NULL AND EXISTS (SELECT FROM memories_version WHERE is_current
                                         AND (person_id, scope, namespace, key) = (v.person_id, v.scope, v.namespace, v.key))
    THEN
        RETURN;
    END IF;
    INSERT INTO memories_record (organisation_id, person_id, public_id, use_count, created_at)
    VALUES (v.organisation_id, v.person_id, v.public_id, 0, v.written_at) RETURNING id INTO v.record_id;
    INSERT INTO memories_version (
        organisation_id, person_id, public_id, record_id, is_current, text, wording, data_json, metadata, scope,
        namespace, key, external_id, more_external_ids, derivation, channel, change, written_by, source_type, source_id,
        written_at, event_time, expires_at, pinned, cited_conversation, cited_turn, quote_start, quote_end)
    VALUES (
        v.organisation_id, v.person_id, v.public_id, v.record_id, true, v.text, v.wording, v.data_json, v.metadata,
        v.scope, v.namespace, v.key, v.external_id, '{}', v.derivation, v.channel, v.change, v.written_by, v.source_type,
        v.source_id, v.written_at, v.event_time, v.expires_at, v.pinned, v.cited_conversation, v.cited_turn,
        v.quote_start, v.quote_end)
    RETURNING id INTO v.id;
    IF total_terms > 0 THEN
        INSERT INTO memories_posting (corpus, term, version_id, frequency, length, expires_at)
        SELECT in_corpus, unnest(terms), v.id, unnest(frequencies), total_terms, v.expires_at;
        PERFORM memories_add_to_totals(in_corpus, 1, total_terms);
    END IF;
    IF claim IS NOT NULL THEN
        PERFORM memories_keep_answer(claim, jsonb_build_object('id', v.public_id, 'outcome', 'created'));
    END IF;
    PERFORM operations_record(attempt, 0);
    RETURN QUERY SELECT * FROM memories_show(v.person_id, ARRAY[v.id]);
END $$;

-- Call it for several corpora in id order, so that two transactions cannot wait for each other.
CREATE FUNCTION memories_add_to_totals(corpus bigint, more_documents bigint, more_length bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memories_corpus AS totals (id, documents, length) VALUES (corpus, more_documents, more_length)
    ON CONFLICT (id) DO UPDATE
    SET documents = totals.documents + excluded.documents, length = totals.length + excluded.length;
END $$;

-- Takes versions out of the search index and the vectors. Returns whether any had a vector.
CREATE FUNCTION memories_unindex(keys bigint[]) RETURNS boolean LANGUAGE tuned_plpgsql AS $$
DECLARE
    gone record;
BEGIN
    FOR gone IN
        WITH removed AS (DELETE FROM memories_posting WHERE version_id = ANY(keys) RETURNING *)
        SELECT corpus, count(DISTINCT version_id) AS documents, sum(frequency) AS length
        FROM removed GROUP BY corpus ORDER BY corpus
    LOOP
        PERFORM memories_add_to_totals(gone.corpus, -gone.documents, -gone.length);
    END LOOP;
    DELETE FROM memories_vector WHERE version_id = ANY(keys);
    RETURN FOUND;
END $$;

-- Takes versions out of every table here, and with them the records in `whole`. Returns whether any had a vector.
CREATE FUNCTION memories_remove(keys bigint[], whole bigint[]) RETURNS boolean LANGUAGE tuned_plpgsql AS $$
DECLARE
    had_vectors boolean;
    watched bigint[];
BEGIN
    -- In id order, as recall locks them.
    SELECT array_agg(id) FILTER (WHERE investigated_until IS NOT NULL) INTO watched
    FROM (SELECT * FROM memories_record WHERE id = ANY(whole) ORDER BY id FOR UPDATE) locked;
    had_vectors := memories_unindex(keys);
    DELETE FROM memories_evidence WHERE version_id = ANY(keys);
    DELETE FROM memories_version WHERE id = ANY(keys);
    UPDATE memories_version SET replaces_id = NULL WHERE replaces_id = ANY(keys);
    IF watched IS NOT NULL THEN
        DELETE FROM memories_retrieval WHERE record_id = ANY(watched);
        DELETE FROM memories_investigation WHERE record_id = ANY(watched);
    END IF;
    DELETE FROM memories_record WHERE id = ANY(whole);
    RETURN had_vectors;
END $$;

-- The same as guard.turn_fingerprints. `turn_key` is one person's, and is stored nowhere.
CREATE FUNCTION memories_turn_fingerprint(turn_key bytea, conversation text, turn int) RETURNS bytea
LANGUAGE sql STABLE AS $$
    SELECT substr(sha256(turn_key || convert_to(conversation || '/' || turn::text, 'UTF8')), 1, 16)
$$;

CREATE FUNCTION memories_raise_guards(organisation bigint, person bigint, marks bytea[], now timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memories_guard AS guard (organisation_id, person_id, fingerprint, since)
    SELECT DISTINCT organisation, person, mark, now FROM unnest(marks) mark
    ON CONFLICT (person_id, fingerprint) DO UPDATE SET since = greatest(guard.since, excluded.since);
END $$;
