-- Every posting of the `wanted` terms, filed or not. The planner inlines it, and adds the caller's conditions to both.
CREATE FUNCTION memories_postings(wanted bigint[])
RETURNS TABLE (corpus bigint, version_id bigint, length int, expires_at timestamptz, term bigint, frequency int,
               source_weight float8) LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT corpus, version_id, length, expires_at, term, frequency, source_weight FROM memories_posting
        UNION ALL
        SELECT corpus, version_id, length, expires_at, terms[place], frequencies[place], source_weights[place] FROM (
            SELECT *, array_position(terms, unnest(wanted)) AS place FROM memories_unfiledpostings WHERE terms && wanted) rows
    ) postings WHERE term = ANY(wanted)
$$;

CREATE FUNCTION memories_text_has(version bigint, wanted bigint) RETURNS boolean LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM memories_postings(ARRAY[wanted]) WHERE version_id = version AND frequency > 0);
END $$;

-- The words of the first turns that each version cites and that its lead cites, where they are held, and of the turn
-- before each. Of a long turn it gives what lies around the quote.
CREATE FUNCTION memories_sources(versions bigint[], leads int[], most int)
RETURNS TABLE (version_key bigint, cited text, before text) LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT wanted.key, substr(t.text, greatest(least(coalesce(e.quote_start, 0), length(t.text)) - 200, 0) + 1, 800),
           (SELECT right(text, 400) FROM conversations_turn WHERE (conversation_id, number) = (c.id, e.cited_turn - 1))
    FROM unnest(versions, leads) AS wanted (key, lead),
    LATERAL ((SELECT person_id, cited_conversation, cited_turn, quote_start FROM memories_evidence
              WHERE version_id = wanted.key AND is_first ORDER BY id LIMIT most)
             UNION
             (SELECT person_id, cited_conversation, cited_turn, quote_start FROM memories_evidence
              WHERE wanted.lead > 1 AND (version_id, assertion_number) = (wanted.key, wanted.lead) AND is_first IS TRUE
              ORDER BY id LIMIT most)) e,
    LATERAL (SELECT id FROM conversations_conversation
             WHERE (person_id, external_id) = (e.person_id, e.cited_conversation) LIMIT 1) c,
    LATERAL (SELECT text FROM conversations_turn WHERE (conversation_id, number) = (c.id, e.cited_turn) LIMIT 1) t
    WHERE t.text IS NOT NULL;
END $$;

-- Takes out the postings of the versions in `stale`, and files others. `added` is from search_index.index_documents.
CREATE FUNCTION memories_index(stale bigint[], added jsonb) RETURNS void LANGUAGE tuned_plpgsql AS $$
DECLARE
    gone memories_corpus[];
    change record;
BEGIN
    WITH filed AS (DELETE FROM memories_posting WHERE version_id = ANY(stale) RETURNING *),
         unfiled AS (DELETE FROM memories_unfiledpostings WHERE version_id = ANY(stale) RETURNING *)
    SELECT array_agg((corpus, -1, -length)::memories_corpus) INTO gone
    FROM (SELECT version_id, corpus, length FROM filed WHERE frequency > 0
          UNION SELECT version_id, corpus, length FROM unfiled) counted;
    IF added <> '[]' THEN
        PERFORM memories_file(ARRAY(SELECT jsonb_populate_recordset(NULL::memories_unfiledpostings, added)));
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

-- Adds one private version's postings, and files its corpus's once there are more than 200, since every recall reads
-- all that are unfiled. That is about every fifth write.
CREATE FUNCTION memories_index_unfiled(added jsonb) RETURNS void LANGUAGE tuned_plpgsql AS $$
DECLARE
    one memories_unfiledpostings := jsonb_populate_record(NULL::memories_unfiledpostings, added);
    due memories_unfiledpostings[];
BEGIN
    PERFORM memories_add_to_totals(one.corpus, 1, one.length);
    INSERT INTO memories_unfiledpostings VALUES (one.*);
    IF (SELECT sum(cardinality(terms)) FROM memories_unfiledpostings WHERE corpus = one.corpus) > 200 THEN
        WITH removed AS (DELETE FROM memories_unfiledpostings AS u WHERE corpus = one.corpus RETURNING u)
        SELECT array_agg(u) INTO due FROM removed;
        PERFORM memories_file(due);
    END IF;
END $$;

CREATE FUNCTION memories_file(due memories_unfiledpostings[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memories_posting (corpus, version_id, length, expires_at, term, frequency, source_weight)
    SELECT corpus, version_id, length, expires_at, unnest(terms), unnest(frequencies), unnest(source_weights) FROM unnest(due);
END $$;

-- Call it for several corpora in id order, so that two transactions cannot wait for each other.
CREATE FUNCTION memories_add_to_totals(corpus bigint, more_documents bigint, more_length bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memories_corpus AS totals (id, documents, length) VALUES (corpus, more_documents, more_length)
    ON CONFLICT (id) DO UPDATE
    SET documents = totals.documents + excluded.documents, length = totals.length + excluded.length;
END $$;

CREATE FUNCTION memories_set_expiry_in_indexes(key bigint, until timestamptz) RETURNS void LANGUAGE tuned_plpgsql AS $$
BEGIN
    UPDATE memories_unfiledpostings SET expires_at = until WHERE version_id = key AND expires_at IS DISTINCT FROM until;
    UPDATE memories_posting SET expires_at = until WHERE version_id = key AND expires_at IS DISTINCT FROM until;
    UPDATE memories_vector SET expires_at = until WHERE version_id = key AND expires_at IS DISTINCT FROM until;
END $$;

-- For private corpora whose vectors have changed. The caller holds their person's lock.
CREATE FUNCTION memories_sum_vectors(corpora bigint[]) RETURNS void LANGUAGE tuned_plpgsql AS $$
BEGIN
    DELETE FROM memories_vectorsum WHERE corpus = ANY(corpora);
    INSERT INTO memories_vectorsum (corpus, model, vectors, sum)
    SELECT corpus, model, count(*), sum(embedding::vector)::real[] FROM memories_vector
    WHERE corpus = ANY(corpora) GROUP BY corpus, model;
END $$;

-- Takes versions out of the search index and the vectors.
CREATE FUNCTION memories_unindex(keys bigint[]) RETURNS void LANGUAGE tuned_plpgsql AS $$
DECLARE
    summed bigint[];
BEGIN
    PERFORM memories_index(keys, '[]');
    WITH gone AS (DELETE FROM memories_vector WHERE version_id = ANY(keys) RETURNING corpus)
    SELECT array_agg(corpus) INTO summed FROM memories_vectorsum WHERE corpus = ANY(ARRAY(SELECT corpus FROM gone));
    IF summed IS NOT NULL THEN
        PERFORM memories_sum_vectors(summed);
    END IF;
END $$;

CREATE FUNCTION memories_is_indexed(keys bigint[], OUT search_index boolean, OUT vector_index boolean)
LANGUAGE tuned_plpgsql AS $$
BEGIN
    search_index := EXISTS (SELECT FROM memories_posting WHERE version_id = ANY(keys))
                 OR EXISTS (SELECT FROM memories_unfiledpostings WHERE version_id = ANY(keys));
    vector_index := EXISTS (SELECT FROM memories_vector WHERE version_id = ANY(keys));
END $$;

CREATE FUNCTION memories_terms_of(keys bigint[]) RETURNS TABLE (version_key bigint, terms bigint[])
LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT version_id, array_agg(term) FROM memories_posting WHERE version_id = ANY(keys) GROUP BY version_id
    UNION ALL
    SELECT version_id, u.terms FROM memories_unfiledpostings u WHERE version_id = ANY(keys);
END $$;
