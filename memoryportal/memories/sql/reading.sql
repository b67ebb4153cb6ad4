-- For recall and lists, which hide what core.records.is_over says has expired. The planner inlines it.
CREATE FUNCTION memories_unexpired(expires_at timestamptz, now timestamptz) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT expires_at IS NULL OR expires_at > now
$$;

-- A version with all that is shown of it.
CREATE TYPE memories_shown AS (
    score float8, matches int, id text, text text, written_at timestamptz, record_id text,
    is_current boolean, scope text, namespace text, key text, external_id text, change text,
    import_id text, event_time timestamptz, expires_at timestamptz, confirmed_at timestamptz, pinned boolean,
    use_count bigint, last_used_at timestamptz, counted_since timestamptz, investigated_until timestamptz,
    metadata text, data text, previous_id text, previous_text text, previous_written_at timestamptz,
    derivation text, channel text, act text, typed boolean, written_by text, source_type text, source_id text,
    asserted_at timestamptz, lead_number int, assertion_count int, source_count int, more_evidence text,
    cited_conversation text, cited_turn int, quote_start int, quote_end int,
    title text, states text, conversation_deleted boolean, role text, speaker text, reported boolean, words text
);

-- With sorting off and the version given as a range, only the index that can stop at `most` will do.
CREATE FUNCTION memories_newest_sources(version_key bigint, lead_in text, lead_turn int, most int)
RETURNS bigint[] LANGUAGE tuned_plpgsql SET enable_sort = off SET enable_incremental_sort = off STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT id FROM memories_evidence WHERE (version_id, id) <= (version_key, 9223372036854775807)
            AND version_id >= version_key AND is_first
            AND (cited_conversation, cited_turn) IS DISTINCT FROM (lead_in, lead_turn)
        ORDER BY version_id DESC, id DESC LIMIT most);
END $$;

-- Citations as JSON, oldest first. Each has what its own assertion claimed, and the words that it points to.
CREATE FUNCTION memories_quotes(reader bigint, citations bigint[]) RETURNS text LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT json_agg(cited ORDER BY cited.id) FROM (
        SELECT e.id, e.version_id, e.assertion_number, e.cited_conversation, e.cited_turn, e.quote_start, e.quote_end,
               a.derivation, a.act, a.channel, quote.*,
               CASE WHEN a.act <> 'also_cited' THEN a.source_type  -- Those have no source, but came with the first.
                    ELSE (SELECT source_type FROM memories_assertion WHERE (version_id, number) = (a.version_id, 1))
               END AS source_type
        FROM unnest(citations) AS wanted (key)
        JOIN LATERAL (SELECT * FROM memories_evidence WHERE id = wanted.key OFFSET 0) e ON e.person_id = reader
        CROSS JOIN LATERAL (SELECT * FROM memories_assertion
                            WHERE (version_id, number) = (e.version_id, e.assertion_number) OFFSET 0) a
        LEFT JOIN conversations_quote(reader, e.cited_conversation, e.cited_turn, e.quote_start, e.quote_end) quote ON true
    ) cited);
END $$;

-- In the order of `keys`, which the caller has authorised. A colleague's record has no `record_id`, and no quotes.
-- Beside the lead's citation it gives the newest `most_evidence` others, or all if that is null.
-- The planner inlines it into the routines that use it; from outside, call memories_show.
CREATE FUNCTION memories_rows(reader bigint, keys bigint[], most_evidence int, scores float8[], matches int[])
RETURNS SETOF memories_shown LANGUAGE sql STABLE AS $$
    SELECT scores[wanted.place], matches[wanted.place], v.public_id COLLATE "default", v.text, v.written_at, own.record_id,
           v.is_current, v.scope, v.namespace, v.key, v.external_id, v.change,
           v.import_id, v.event_time, v.expires_at, v.confirmed_at, v.pinned,
           own.use_count, own.last_used_at, own.counted_since, own.investigated_until,
           nullif(v.metadata, '{}')::text, v.data_json, own.previous_id, own.previous_text, own.previous_written_at,
           v.derivation, v.channel, v.act, v.typed, v.written_by, v.source_type, v.source_id,
           v.asserted_at, v.lead_number, v.assertion_count, v.source_count, own.more_evidence,
           v.cited_conversation, v.cited_turn, v.quote_start, v.quote_end,
           own.title, own.states, own.conversation_deleted, own.role, own.speaker, own.reported, own.words
    FROM unnest(keys) WITH ORDINALITY AS wanted (key, place)
    JOIN memories_version v ON v.id = wanted.key
    LEFT JOIN LATERAL (  -- Apart, so that these joins need not carry the version's forty columns.
        SELECT r.public_id AS record_id, r.use_count, r.last_used_at, r.counted_since, r.investigated_until,
               previous.public_id COLLATE "default" AS previous_id, previous.text AS previous_text,
               previous.written_at AS previous_written_at,
               CASE WHEN v.source_count > (v.cited_conversation IS NOT NULL)::int AND most_evidence IS DISTINCT FROM 0
                    THEN memories_quotes(
                        reader, memories_newest_sources(v.id, v.cited_conversation, v.cited_turn, most_evidence))
               END AS more_evidence, quote.*
        FROM memories_record r
        LEFT JOIN memories_version previous ON previous.id = v.replaces_id
        LEFT JOIN conversations_quote(reader, v.cited_conversation, v.cited_turn, v.quote_start, v.quote_end) quote ON true
        WHERE r.id = CASE WHEN v.person_id = reader THEN v.record_id END OFFSET 0) own ON true
    ORDER BY wanted.place
$$;

CREATE FUNCTION memories_show(
    reader bigint, keys bigint[], most_evidence int, scores float8[] DEFAULT NULL, matches int[] DEFAULT NULL
) RETURNS SETOF memories_shown LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM memories_rows(reader, keys, most_evidence, scores, matches);
END $$;

-- The newest-first list with no filter on provenance, and its log row. It gives one record more than `most`, if
-- there is one. read.scan is the same list for any filter and order.
CREATE FUNCTION memories_list(
    reader bigint, shared_in bigint, only_scope text, only_namespace text, before_at timestamptz, before_id text,
    most int, most_evidence int, now timestamptz, log_entry jsonb
) RETURNS SETOF memories_shown LANGUAGE tuned_plpgsql AS $$
DECLARE
    keys bigint[] := ARRAY(
        SELECT id FROM (
            (SELECT id, listed_at AS place, public_id FROM memories_version
             WHERE person_id = reader AND is_current AND (listed_at, public_id) < (before_at, before_id)
               AND memories_unexpired(expires_at, now)
               AND scope = coalesce(only_scope, scope) AND namespace = coalesce(only_namespace, namespace)
             ORDER BY listed_at DESC, public_id DESC LIMIT most + 1)
            UNION ALL
            (SELECT id, listed_day, public_id FROM memories_version
             WHERE organisation_id = shared_in AND is_current AND scope = 'org' AND person_id <> reader
               AND (listed_day, public_id) < (before_at, before_id)
               AND memories_unexpired(expires_at, now) AND namespace = coalesce(only_namespace, namespace)
             ORDER BY listed_day DESC, public_id DESC LIMIT most + 1)
        ) both_lists ORDER BY place DESC, public_id DESC LIMIT most + 1);
BEGIN
    PERFORM audit_log(log_entry, least(cardinality(keys), most));
    RETURN QUERY SELECT * FROM memories_rows(reader, keys, most_evidence, NULL, NULL);
END $$;

-- It reads the index own_list alone. read.count_own is the same count for any filter.
CREATE FUNCTION memories_count(reader bigint, now timestamptz, since timestamptz)
RETURNS TABLE (in_namespace text, of_derivation text, records bigint, shared bigint, unconfirmed bigint, newer bigint,
               checksum numeric)
LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT namespace, derivation, count(*), count(*) FILTER (WHERE scope = 'org'), count(*) - count(confirmed_at),
           count(*) FILTER (WHERE listed_at >= since), sum(id + last_number)
    FROM memories_version
    WHERE person_id = reader AND is_current AND memories_unexpired(expires_at, now) GROUP BY 1, 2;
END $$;

-- Whether a version rests only on words of the assistant, a tool or someone else: each place that it cites is a turn,
-- held here now or once, that the person did not speak. It gives a table so that the planner can inline it.
CREATE FUNCTION memories_rests_on_others(
    whose bigint, version_key bigint, typed boolean, cites_own_words boolean, lead_turn int
) RETURNS TABLE (rests_on_others boolean) LANGUAGE sql STABLE AS $$
    SELECT NOT typed AND NOT cites_own_words AND lead_turn IS NOT NULL AND NOT EXISTS (
        SELECT FROM memories_evidence e LEFT JOIN conversations_quote(whose, e.cited_conversation, e.cited_turn, 0, 1) q ON true
        WHERE e.version_id = version_key AND e.is_first IS TRUE AND coalesce(q.role, 'user') = 'user'
        OFFSET 0)  -- Or the planner may read everyone's evidence once, to hash it.
$$;
