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

-- The versions that bear on some writes: current ones with one of the wordings or keys, earlier ones with one of the
-- wordings and times, and those that are named, with their records' current ones. `cited` is which of the places
-- each already cites. This only fetches; the rules are in core/write_rules.py.
CREATE FUNCTION memories_find(
    whose bigint, wordings bytea[], times timestamptz[], scopes text[], namespaces text[], keys text[], ids text[],
    conversations text[], turns int[]
) RETURNS TABLE (version json, record_id text, cited json) LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH named AS (SELECT v.id, v.record_id FROM memories_version v WHERE v.public_id = ANY(ids)),
    found AS MATERIALIZED (
        SELECT v.id FROM memories_version v
        WHERE v.wording = ANY(wordings) AND (v.is_current OR coalesce(v.event_time, v.listed_at) = ANY(times))
        UNION
        SELECT holder.id FROM unnest(scopes, namespaces, keys) AS place (scope, namespace, key), LATERAL (
            SELECT v.id FROM memories_version v WHERE v.is_current AND v.key IS NOT NULL
            AND (v.person_id, v.scope, v.namespace, v.key) = (whose, place.scope, place.namespace, place.key)
            ORDER BY v.person_id, v.scope, v.namespace, v.key LIMIT 1) holder
        UNION
        SELECT named.id FROM named
        UNION
        SELECT (SELECT v.id FROM memories_version v WHERE v.record_id = named.record_id AND v.is_current) FROM named
    ), sources AS MATERIALIZED (
        SELECT e.version_id, e.cited_conversation, e.cited_turn
        FROM unnest(conversations, turns) AS place (conversation, turn), LATERAL (
            SELECT * FROM memories_evidence
            WHERE is_first AND (person_id, cited_conversation, cited_turn) = (whose, place.conversation, place.turn)
            UNION ALL
            SELECT * FROM memories_evidence WHERE place.turn IS NULL
            AND is_first AND (person_id, cited_conversation) = (whose, place.conversation) AND cited_turn IS NULL) e
        WHERE EXISTS (SELECT FROM found)
    )
    SELECT to_json(v), (SELECT r.public_id FROM memories_record r WHERE r.id = v.record_id),
           (SELECT json_agg(sources) FROM sources WHERE sources.version_id = v.id)
    FROM found, LATERAL (SELECT * FROM memories_version WHERE id = found.id OFFSET 0) v
    WHERE v.person_id = whose ORDER BY v.id;
END $$;

CREATE FUNCTION memories_new_keys(most int) RETURNS TABLE (record_key bigint, version_key bigint) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT nextval('memories_record_id_seq'), nextval('memories_version_id_seq')
    FROM generate_series(1, most);
END $$;

-- In one round trip: those versions, the guards on some marks, the cited turns, and keys for new versions.
CREATE FUNCTION memories_load(
    whose bigint, wordings bytea[], times timestamptz[], scopes text[], namespaces text[], keys text[], ids text[],
    conversations text[], turns int[], marks bytea[], most_new int,
    OUT versions json, OUT guards json, OUT cited json, OUT new_keys json
) LANGUAGE tuned_plpgsql AS $$
BEGIN
    SELECT json_agg(f) INTO versions
    FROM memories_find(whose, wordings, times, scopes, namespaces, keys, ids, conversations, turns) f;
    SELECT json_object_agg(encode(g.fingerprint, 'hex'), g.since) INTO guards FROM unnest(marks) AS wanted (mark), LATERAL (
        SELECT * FROM memories_guard WHERE (person_id, fingerprint) = (whose, wanted.mark) OFFSET 0) g;
    SELECT json_agg(c) INTO cited FROM conversations_cited(whose, conversations, turns) c;
    SELECT json_agg(k) INTO new_keys FROM memories_new_keys(most_new) k;
END $$;

-- Stores rows that saving.py has made, in one round trip. It decides nothing.
CREATE FUNCTION memories_save(organisation bigint, person bigint, rows jsonb) RETURNS void
LANGUAGE tuned_plpgsql AS $$
DECLARE
    v memories_version;
BEGIN
    FOR v IN SELECT * FROM jsonb_populate_recordset(NULL::memories_version, rows -> 'altered') LOOP
        UPDATE memories_version
        SET (record_id, replaces_id, is_current, key, external_id, more_external_ids, confirmed_at, pinned, vouched,
             lead_number, derivation, channel, act, typed, written_by, source_type, source_id, asserted_at,
             cites_own_words, cited_conversation, cited_turn, quote_start, quote_end,
             expires_at, assertion_count, last_number, source_count, metadata)
          = (v.record_id, v.replaces_id, v.is_current, v.key, v.external_id, v.more_external_ids, v.confirmed_at,
             v.pinned, v.vouched, v.lead_number, v.derivation, v.channel, v.act, v.typed, v.written_by, v.source_type,
             v.source_id, v.asserted_at, v.cites_own_words, v.cited_conversation, v.cited_turn, v.quote_start,
             v.quote_end, v.expires_at, v.assertion_count, v.last_number, v.source_count, v.metadata)
        WHERE id = v.id;
        UPDATE memories_posting SET expires_at = v.expires_at
        WHERE version_id = v.id AND expires_at IS DISTINCT FROM v.expires_at;
        UPDATE memories_vector SET expires_at = v.expires_at
        WHERE version_id = v.id AND expires_at IS DISTINCT FROM v.expires_at;
    END LOOP;
    INSERT INTO memories_record (organisation_id, person_id, id, public_id, use_count, last_used_at, counted_since, created_at)
    SELECT organisation, person, id, public_id, use_count, last_used_at, counted_since, created_at
    FROM jsonb_populate_recordset(NULL::memories_record, rows -> 'records');
    INSERT INTO memories_version (
        organisation_id, person_id, id, public_id, text, wording, data_json, metadata, scope, namespace, change,
        import_id, written_at, event_time,
        record_id, replaces_id, is_current, key, external_id, more_external_ids, confirmed_at, pinned, vouched,
        lead_number, derivation, channel, act, typed, written_by, source_type, source_id, asserted_at,
        cites_own_words, cited_conversation, cited_turn, quote_start, quote_end,
        expires_at, assertion_count, last_number, source_count)
    SELECT organisation, person, id, public_id, text, wording, data_json, metadata, scope, namespace, change,
        import_id, written_at, event_time,
        record_id, replaces_id, is_current, key, external_id, more_external_ids, confirmed_at, pinned, vouched,
        lead_number, derivation, channel, act, typed, written_by, source_type, source_id, asserted_at,
        cites_own_words, cited_conversation, cited_turn, quote_start, quote_end,
        expires_at, assertion_count, last_number, source_count
    FROM jsonb_populate_recordset(NULL::memories_version, rows -> 'added');
    INSERT INTO memories_assertion (organisation_id, person_id, version_id, number, derivation, channel, act, typed,
                                    written_by, source_type, source_id, written_at, expires_at, import_id, external_id)
    SELECT organisation, person, version_id, number, derivation, channel, act, typed,
           written_by, source_type, source_id, written_at, expires_at, import_id, external_id
    FROM jsonb_populate_recordset(NULL::memories_assertion, rows -> 'assertions');
    INSERT INTO memories_evidence (organisation_id, person_id, version_id, assertion_number, is_first,
                                   cited_conversation, cited_turn, quote_start, quote_end)
    SELECT organisation, person, version_id, assertion_number, is_first,
           cited_conversation, cited_turn, quote_start, quote_end
    FROM jsonb_populate_recordset(NULL::memories_evidence, rows -> 'evidence');
END $$;

-- The words of the first turns that each version cites, where they are held, and of the turn before each. Of a long
-- turn it gives what lies around the quote.
CREATE FUNCTION memories_sources(versions bigint[], most int, OUT keys bigint[], OUT cited text[], OUT before text[])
LANGUAGE tuned_plpgsql AS $$
BEGIN
    SELECT coalesce(array_agg(wanted.key), '{}'),
           coalesce(array_agg(substr(
               t.text, greatest(least(coalesce(e.quote_start, 0), length(t.text)) - 200, 0) + 1, 800)), '{}'),
           coalesce(array_agg((SELECT right(text, 400) FROM conversations_turn
                               WHERE (conversation_id, number) = (c.id, e.cited_turn - 1))), '{}')
    INTO keys, cited, before
    FROM unnest(versions) AS wanted (key),
    LATERAL (SELECT * FROM memories_evidence WHERE version_id = wanted.key AND is_first ORDER BY id LIMIT most) e,
    LATERAL (SELECT id FROM conversations_conversation
             WHERE (person_id, external_id) = (e.person_id, e.cited_conversation) LIMIT 1) c,
    LATERAL (SELECT text FROM conversations_turn WHERE (conversation_id, number) = (c.id, e.cited_turn) LIMIT 1) t
    WHERE t.text IS NOT NULL;
END $$;

-- Replaces the postings of some versions. `added` is from search_index.index_documents.
CREATE FUNCTION memories_index(keys bigint[], added jsonb) RETURNS void LANGUAGE tuned_plpgsql AS $$
DECLARE
    gone memories_corpus[];
    change record;
BEGIN
    WITH removed AS (DELETE FROM memories_posting WHERE version_id = ANY(keys) RETURNING *)
    SELECT array_agg((corpus, -1, -length)::memories_corpus) INTO gone
    FROM (SELECT DISTINCT version_id, corpus, length FROM removed WHERE frequency > 0) counted;
    IF added <> '[]' THEN
        INSERT INTO memories_posting (corpus, term, version_id, frequency, source_weight, length, expires_at)
        SELECT corpus, unnest(terms), version, unnest(frequencies), unnest(source_weights), length, expires_at
        FROM jsonb_to_recordset(added) AS (version bigint, corpus bigint, length int, expires_at timestamptz,
                                               terms bigint[], frequencies int[], source_weights float8[]);
    END IF;
    FOR change IN
        SELECT id, sum(documents)::bigint AS documents, sum(length)::bigint AS length FROM (
            SELECT * FROM unnest(gone) UNION ALL
            SELECT corpus, counts::int, counts::int * length
            FROM jsonb_to_recordset(added) AS (corpus bigint, length int, counts boolean)) changes
        GROUP BY id HAVING (sum(documents), sum(length)) <> (0, 0) OR bool_and(documents = 0) ORDER BY id
    LOOP
        PERFORM memories_add_to_totals(change.id, change.documents, change.length);
    END LOOP;
END $$;

-- Call it for several corpora in id order, so that two transactions cannot wait for each other.
CREATE FUNCTION memories_add_to_totals(corpus bigint, more_documents bigint, more_length bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memories_corpus AS totals (id, documents, length) VALUES (corpus, more_documents, more_length)
    ON CONFLICT (id) DO UPDATE
    SET documents = totals.documents + excluded.documents, length = totals.length + excluded.length;
END $$;

-- Takes versions out of the search index and the vectors.
CREATE FUNCTION memories_unindex(keys bigint[]) RETURNS void LANGUAGE tuned_plpgsql AS $$
BEGIN
    PERFORM memories_index(keys, '[]');
    DELETE FROM memories_vector WHERE version_id = ANY(keys);
END $$;

CREATE FUNCTION memories_is_indexed(keys bigint[], OUT search_index boolean, OUT vector_index boolean)
LANGUAGE tuned_plpgsql AS $$
BEGIN
    search_index := EXISTS (SELECT FROM memories_posting WHERE version_id = ANY(keys));
    vector_index := EXISTS (SELECT FROM memories_vector WHERE version_id = ANY(keys));
END $$;

-- Takes versions out of every table here, and with them the records in `whole`.
CREATE FUNCTION memories_remove(keys bigint[], whole bigint[]) RETURNS void LANGUAGE tuned_plpgsql AS $$
DECLARE
    watched bigint[];
BEGIN
    -- In id order, as recall locks them.
    SELECT array_agg(id) FILTER (WHERE investigated_until IS NOT NULL) INTO watched
    FROM (SELECT * FROM memories_record WHERE id = ANY(whole) ORDER BY id FOR UPDATE) locked;
    PERFORM memories_unindex(keys);
    DELETE FROM memories_evidence WHERE version_id = ANY(keys);
    DELETE FROM memories_assertion WHERE version_id = ANY(keys);
    DELETE FROM memories_version WHERE id = ANY(keys);
    UPDATE memories_version SET replaces_id = NULL WHERE replaces_id = ANY(keys);
    IF watched IS NOT NULL THEN
        DELETE FROM memories_retrieval WHERE record_id = ANY(watched);
        DELETE FROM memories_investigation WHERE record_id = ANY(watched);
    END IF;
    DELETE FROM memories_record WHERE id = ANY(whole);
END $$;

CREATE FUNCTION memories_raise_guards(organisation bigint, person bigint, marks bytea[], now timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memories_guard AS guard (organisation_id, person_id, fingerprint, since)
    SELECT DISTINCT organisation, person, mark, now FROM unnest(marks) mark
    ON CONFLICT (person_id, fingerprint) DO UPDATE SET since = greatest(guard.since, excluded.since);
END $$;
