-- Versions, best first. `matches` has a bit for each of recall.Match.
CREATE TYPE memories_ranked AS (keys bigint[], scores float8[], matches int[]);

-- BM25F with k1 = 1.2 and b = 0.75, in millionths: a sum of floats would depend on its order. The planner inlines it.
CREATE FUNCTION memories_score(
    corpora bigint[], terms bigint[], weights float8[], total float8, mean_length float8, now timestamptz
) RETURNS TABLE (version_id bigint, points int, matches int) LANGUAGE sql STABLE AS $$
    SELECT version_id, ceil(worth * times / (times + 1.2::float8))::int, matches FROM (
        SELECT worth, unnest(versions) AS version_id, unnest(times) AS times, unnest(matches) AS matches FROM (
            SELECT 2.2e6::float8 * weights[array_position(terms, term)]
                   * ln(1 + (greatest(total - count(*), 0) + 0.5::float8) / (count(*) + 0.5::float8)) AS worth,
                   array_agg(version_id) AS versions,
                   array_agg(frequency / (0.25::float8 + 0.75::float8 * length / mean_length) + source_weight) AS times,
                   array_agg((frequency > 0)::int + 2 * (source_weight > 0)::int) AS matches
            FROM memories_postings(terms) WHERE corpus = ANY(corpora) AND memories_unexpired(expires_at, now)
            GROUP BY term) of_each_term) posting
$$;

-- Only versions `among` those, unless that is null. Of equal scores, the later write comes first.
-- With a `cue_vector`, words and closeness are each measured in their own standard deviations, and added. The search
-- is exact, over the asker's corpora alone: an approximate index is shaped by everyone's vectors.
CREATE FUNCTION memories_rank(
    corpora bigint[], terms bigint[], weights float8[], former_terms bigint[], whole_words int, cue_vector text,
    of_model text, among bigint[], most int, now timestamptz
) RETURNS memories_ranked LANGUAGE tuned_plpgsql STABLE AS $$
DECLARE
    total float8;
    mean_length float8;
    in_use bigint[];
    is_rebuilding boolean;
    ranked memories_ranked;
BEGIN
    SELECT sum(documents), sum(length)::float8 / nullif(sum(documents), 0), array_agg(id),
           EXISTS (SELECT FROM memories_indexrebuild)
    INTO total, mean_length, in_use, is_rebuilding FROM memories_corpus WHERE id = ANY(corpora);
    IF is_rebuilding THEN  -- Parts of words are rare until every record has them, and would outweigh an older whole word.
        weights := weights[:whole_words] || ARRAY(SELECT part / 20 FROM unnest(weights[whole_words + 1:]) part)
                   || array_fill(1::float8, ARRAY[cardinality(former_terms)]);
        terms := terms || former_terms;
    END IF;
    IF cue_vector IS NULL THEN
        SELECT array_agg(version_id), array_agg(score / 1e6::float8), array_agg(matches) INTO ranked FROM (
            SELECT version_id, sum(points) AS score, bit_or(matches) AS matches
            FROM memories_score(in_use, terms, weights, total, mean_length, now)
            GROUP BY version_id HAVING among IS NULL OR version_id IN (SELECT unnest(among))
            ORDER BY score DESC, version_id DESC LIMIT most) best;
        RETURN ranked;
    END IF;
    WITH aim AS MATERIALIZED (  -- The cue, less what all these records have in common. A few say little of that.
        SELECT cue_vector::vector - sum(part) * array_fill(1::real / (sum(vectors) + 20), ARRAY[max(vector_dims(part))])::vector
            AS direction
        FROM (SELECT coalesce(summed.sum::vector, alone.embedding::vector) AS part, coalesce(summed.vectors, 1) AS vectors
              FROM unnest(corpora) wanted
              LEFT JOIN memories_vectorsum summed ON (summed.corpus, summed.model) = (wanted, of_model)
              LEFT JOIN LATERAL (SELECT embedding FROM memories_vector
                                 WHERE summed.corpus IS NULL AND (corpus, model) = (wanted, of_model) OFFSET 0) alone ON true
              OFFSET 0) parts
        WHERE part IS NOT NULL HAVING count(*) > 0
    ), found AS MATERIALIZED (
        SELECT version_id, least(sum(points), 2147483647)::int AS words, max(closeness) AS closeness,
               bit_or(matches) AS matches
        FROM (SELECT *, NULL::int AS closeness FROM memories_score(in_use, terms, weights, total, mean_length, now)
              UNION ALL
              SELECT version_id, 0, 0, (-1e6::float8 * (embedding::vector <#> (SELECT direction FROM aim)))::int
              FROM memories_vector
              WHERE corpus = ANY(corpora) AND model = of_model AND memories_unexpired(expires_at, now)) signals
        GROUP BY version_id HAVING among IS NULL OR version_id IN (SELECT unnest(among))
    ), spread AS MATERIALIZED (
        SELECT nullif(stddev_pop(words), 0)::float8 AS of_words, nullif(stddev_pop(closeness), 0)::float8 AS of_closeness,
               avg(closeness)::float8 AS usual, min(closeness) AS lowest
        FROM found
    )
    SELECT array_agg(version_id), array_agg(round(score * 1e6::float8) / 1e6::float8), array_agg(matches) INTO ranked FROM (
        SELECT version_id,  -- A version that still waits for its vector is taken to be as close as is usual.
               coalesce(words / of_words, sign(words)) + coalesce((coalesce(closeness, usual) - lowest) / of_closeness, 1)
                   AS score,
               matches + 4 * (matches = 0 OR (closeness > usual) IS TRUE)::int AS matches
        FROM found, spread ORDER BY score DESC, version_id DESC LIMIT most) best;
    RETURN ranked;
END $$;

-- Adds one use to each record, and lists it for those under investigation. Returns how many still exist.
-- The primary key's index is the only plan left, so rows are locked in id order, as deletion locks them. In score
-- order, concurrent recalls deadlock.
CREATE FUNCTION memories_count_use(
    reader bigint, records bigint[], now timestamptz, request text, in_conversation text, in_turn int
) RETURNS int LANGUAGE tuned_plpgsql AS $$
DECLARE
    counted int;
    watched bigint[];
BEGIN
    WITH used AS (
        UPDATE memories_record SET use_count = use_count + 1, last_used_at = greatest(last_used_at, now)
        WHERE id = ANY(records) RETURNING id, investigated_until
    )
    SELECT count(*), array_agg(id) FILTER (WHERE investigated_until > now) INTO counted, watched FROM used;
    IF watched IS NOT NULL THEN
        INSERT INTO memories_retrieval (organisation_id, person_id, record_id, at, rank, request_id, conversation_id, turn)
        SELECT organisation_id, person_id, id, now, array_position(records, id),
               CASE WHEN person_id = reader THEN request END, CASE WHEN person_id = reader THEN in_conversation END,
               CASE WHEN person_id = reader THEN in_turn END
        FROM memories_record WHERE id = ANY(watched);
    END IF;
    RETURN counted;
END $$;

-- A whole recall: it ranks, counts, meters, keeps the answer under its idempotency key, and shows.
-- Any room that is left goes to the `newest`. If the key has been answered before, it changes nothing, and gives one row
-- of nulls.
CREATE FUNCTION memories_recall(
    corpora bigint[], terms bigint[], weights float8[], former_terms bigint[], whole_words int, cue_vector text,
    among bigint[], newest bigint[], least_score float8, most int, reader bigint, in_conversation text, in_turn int,
    most_evidence int, attempt jsonb, claim jsonb
) RETURNS SETOF memories_shown LANGUAGE tuned_plpgsql AS $$
DECLARE
    now timestamptz := attempt ->> 'at';
    ranked memories_ranked;
    records bigint[];
    counted int;
BEGIN
    IF terms IS NOT NULL THEN
        ranked := memories_rank(
            corpora, terms, weights, former_terms, whole_words, cue_vector, attempt ->> 'model', among, most, now);
    END IF;
    IF least_score IS NOT NULL THEN
        ranked.keys := ranked.keys[:(SELECT count(*) FROM unnest(ranked.scores) score WHERE score >= least_score)];
    ELSIF newest IS NOT NULL THEN
        ranked.keys := (ranked.keys || ARRAY(
            SELECT key FROM unnest(newest) key WHERE key <> ALL(coalesce(ranked.keys, '{}'))))[:most];
    END IF;
    records := ARRAY(SELECT (SELECT record_id FROM memories_version WHERE id = hit) FROM unnest(ranked.keys) hit);
    IF NOT memories_keep_answer(
        claim, jsonb_build_object('records', records, 'scores', ranked.scores, 'matches', ranked.matches)
    ) THEN
        RETURN NEXT NULL::memories_shown;
        RETURN;
    END IF;
    counted := memories_count_use(reader, records, now, attempt ->> 'request_id', in_conversation, in_turn);
    PERFORM operations_record(attempt, counted);
    RETURN QUERY SELECT * FROM memories_rows(reader, ranked.keys, most_evidence, ranked.scores, ranked.matches);
END $$;
