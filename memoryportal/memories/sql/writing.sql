-- The versions that bear on some writes: current ones with one of the wordings or keys, earlier ones with one of the
-- wordings and times, and those that are named, with their records' current ones. `cited` is which of the places
-- each already cites. This only fetches; the rules are in core/write_rules.py.
CREATE FUNCTION memories_find(
    whose bigint, wordings bytea[], times timestamptz[], scopes text[], namespaces text[], keys text[], ids text[],
    conversations text[], turns int[]
) RETURNS json LANGUAGE tuned_plpgsql STABLE AS $$
DECLARE
    wanted bigint[] := ARRAY(
        SELECT id FROM memories_version
        WHERE wording = ANY(wordings) AND (is_current OR event_time = ANY(times) OR listed_at = ANY(times)));
BEGIN
    IF keys <> '{}' THEN
        wanted := wanted || ARRAY(
            SELECT holder.id FROM unnest(scopes, namespaces, keys) AS place (scope, namespace, key), LATERAL (
                SELECT v.id FROM memories_version v WHERE v.is_current AND v.key IS NOT NULL
                AND (v.person_id, v.scope, v.namespace, v.key) = (whose, place.scope, place.namespace, place.key)
                ORDER BY v.person_id, v.scope, v.namespace, v.key LIMIT 1) holder);
    END IF;
    IF ids <> '{}' THEN
        wanted := wanted || ARRAY(
            SELECT unnest(ARRAY[named.id, (SELECT id FROM memories_version WHERE record_id = named.record_id AND is_current)])
            FROM memories_version named WHERE named.public_id = ANY(ids));
    END IF;
    IF wanted = '{}' THEN
        RETURN NULL;
    END IF;
    RETURN (
        WITH sources AS MATERIALIZED (
            SELECT e.version_id, e.cited_conversation, e.cited_turn
            FROM unnest(conversations, turns) AS place (conversation, turn), LATERAL (
                SELECT * FROM memories_evidence
                WHERE is_first AND (person_id, cited_conversation, cited_turn) = (whose, place.conversation, place.turn)
                UNION ALL
                SELECT * FROM memories_evidence WHERE place.turn IS NULL
                AND is_first AND (person_id, cited_conversation) = (whose, place.conversation) AND cited_turn IS NULL) e
        )
        SELECT json_agg(json_build_object(
            'version', v, 'record_id', (SELECT r.public_id FROM memories_record r WHERE r.id = v.record_id),
            'cited', (SELECT json_agg(sources) FROM sources WHERE sources.version_id = v.id)) ORDER BY v.id)
        FROM (SELECT * FROM memories_version WHERE id = ANY(wanted) OFFSET 0) v WHERE v.person_id = whose);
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
    versions := memories_find(whose, wordings, times, scopes, namespaces, keys, ids, conversations, turns);
    SELECT json_object_agg(encode(g.fingerprint, 'hex'), g.since) INTO guards FROM unnest(marks) AS wanted (mark), LATERAL (
        SELECT * FROM memories_guard WHERE (person_id, fingerprint) = (whose, wanted.mark) OFFSET 0) g;
    SELECT json_agg(c) INTO cited FROM conversations_cited(whose, conversations, turns) c;
    SELECT json_agg(k) INTO new_keys FROM memories_new_keys(most_new) k;
END $$;

-- These two store rows that saving.py has made. They decide nothing.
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
             expires_at, assertion_count, last_number, source_count, last_event_time, metadata)
          = (v.record_id, v.replaces_id, v.is_current, v.key, v.external_id, v.more_external_ids, v.confirmed_at,
             v.pinned, v.vouched, v.lead_number, v.derivation, v.channel, v.act, v.typed, v.written_by, v.source_type,
             v.source_id, v.asserted_at, v.cites_own_words, v.cited_conversation, v.cited_turn, v.quote_start,
             v.quote_end, v.expires_at, v.assertion_count, v.last_number, v.source_count, v.last_event_time,
             v.metadata)
        WHERE id = v.id;
        PERFORM memories_set_expiry_in_indexes(v.id, v.expires_at);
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
        expires_at, assertion_count, last_number, source_count, last_event_time)
    SELECT organisation, person, id, public_id, text, wording, data_json, metadata, scope, namespace, change,
        import_id, written_at, event_time,
        record_id, replaces_id, is_current, key, external_id, more_external_ids, confirmed_at, pinned, vouched,
        lead_number, derivation, channel, act, typed, written_by, source_type, source_id, asserted_at,
        cites_own_words, cited_conversation, cited_turn, quote_start, quote_end,
        expires_at, assertion_count, last_number, source_count, last_event_time
    FROM jsonb_populate_recordset(NULL::memories_version, rows -> 'added');
    INSERT INTO memories_assertion (organisation_id, person_id, version_id, number, derivation, channel, act, typed,
                                    written_by, source_type, source_id, written_at, expires_at, import_id, external_id,
                                    event_time, pinned_by_file)
    SELECT organisation, person, version_id, number, derivation, channel, act, typed,
           written_by, source_type, source_id, written_at, expires_at, import_id, external_id, event_time, pinned_by_file
    FROM jsonb_populate_recordset(NULL::memories_assertion, rows -> 'assertions');
END $$;

CREATE FUNCTION memories_save_evidence(organisation bigint, person bigint, rows jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memories_evidence (organisation_id, person_id, version_id, assertion_number, is_first,
                                   cited_conversation, cited_turn, quote_start, quote_end)
    SELECT organisation, person, version_id, assertion_number, is_first,
           cited_conversation, cited_turn, quote_start, quote_end
    FROM jsonb_populate_recordset(NULL::memories_evidence, rows);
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
