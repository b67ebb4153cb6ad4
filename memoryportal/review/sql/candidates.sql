-- A person's live versions. Only those `among`, unless that is null. The planner inlines it.
CREATE FUNCTION review_versions(whose bigint, now timestamptz, among bigint[])
RETURNS SETOF memories_version LANGUAGE sql STABLE AS $$
    SELECT * FROM memories_version
    WHERE person_id = whose AND is_current AND memories_unexpired(expires_at, now)
      AND (among IS NULL OR id IN (SELECT unnest(among)))
$$;

-- Newest first. With review_standing, it is what picking.Candidate has. That takes longer, and runs while we read these.
CREATE FUNCTION review_texts(whose bigint, now timestamptz, among bigint[])
RETURNS TABLE (key bigint, id text, text text, namespace text, derivation text, written_at timestamptz,
               confirmed_at timestamptz)
LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT v.id, v.public_id COLLATE "default", v.text, v.namespace, v.derivation, v.written_at, v.confirmed_at
    FROM review_versions(whose, now, among) v ORDER BY v.listed_at DESC, v.id DESC;
END $$;

CREATE FUNCTION review_standing(whose bigint, now timestamptz, among bigint[])
RETURNS TABLE (key bigint, use_count bigint, unused_since timestamptz, rests_on_others boolean)
LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT v.id, r.use_count, greatest(r.last_used_at, v.written_at, coalesce(r.counted_since, v.written_at, r.created_at)),
           others.rests_on_others
    FROM review_versions(whose, now, among) v, LATERAL (SELECT * FROM memories_record WHERE id = v.record_id OFFSET 0) r,
         memories_rests_on_others(whose, v.id, v.typed, v.cites_own_words, v.cited_turn) others;
END $$;
