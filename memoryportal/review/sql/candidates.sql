-- A person's live records, newest first, as picking.Candidate has them. Only those `among`, unless that is null.
CREATE FUNCTION review_candidates(whose bigint, now timestamptz, among bigint[])
RETURNS TABLE (key bigint, id text, text text, namespace text, derivation text, written_at timestamptz,
               confirmed_at timestamptz, use_count bigint, unused_since timestamptz, rests_on_others boolean)
LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT v.id, v.public_id COLLATE "default", v.text, v.namespace, v.derivation, v.written_at, v.confirmed_at,
           r.use_count, greatest(r.last_used_at, v.written_at, coalesce(r.counted_since, v.written_at, r.created_at)),
           others.rests_on_others
    FROM memories_version v, LATERAL (SELECT * FROM memories_record WHERE memories_record.id = v.record_id OFFSET 0) r,
         memories_rests_on_others(whose, v.id, v.typed, v.cites_own_words, v.cited_turn) others
    WHERE v.person_id = whose AND v.is_current AND (v.expires_at IS NULL OR v.expires_at > now)
      AND (among IS NULL OR v.id IN (SELECT unnest(among)))
    ORDER BY v.listed_at DESC, v.id DESC;
END $$;
