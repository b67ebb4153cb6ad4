CREATE FUNCTION memories_matches(words text, clues text[], patterns text[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN lower(words COLLATE "C") LIKE ANY(clues) THEN words ~* ANY(patterns) END
$$;

-- One person's turns, titles (with no turn) and versions that match any of the patterns,
-- and their versions that have one of the wordings, each with it.
CREATE FUNCTION memories_appearances(whose bigint, clues text[], patterns text[], wordings bytea[])
RETURNS TABLE (conversation text, turn int, version_id text, wording bytea) LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT NULL, NULL::int, v.public_id COLLATE "default", v.wording
    FROM memories_version v WHERE v.wording = ANY(wordings) AND v.person_id + 0 = whose;
    IF cardinality(patterns) > 0 THEN
        RETURN QUERY
        SELECT c.external_id, t.number, NULL, NULL::bytea
        FROM conversations_conversation c JOIN conversations_turn t ON t.conversation_id = c.id
        WHERE c.person_id = whose AND memories_matches(t.text, clues, patterns) ORDER BY c.id, t.number;
        RETURN QUERY
        SELECT c.external_id, NULL::int, NULL, NULL::bytea
        FROM conversations_conversation c WHERE c.person_id = whose AND memories_matches(c.title, clues, patterns) ORDER BY c.id;
        RETURN QUERY
        SELECT NULL, NULL::int, v.public_id COLLATE "default", NULL::bytea
        FROM (SELECT * FROM memories_version WHERE person_id = whose AND is_current
              UNION ALL
              SELECT * FROM memories_version WHERE person_id = whose AND NOT is_current) v
        WHERE v.wording <> ALL(wordings)
          AND (memories_matches(v.text, clues, patterns)
               OR v.data_json ~* ANY(patterns) OR nullif(v.metadata, '{}')::text ~* ANY(patterns));
    END IF;
END $$;
