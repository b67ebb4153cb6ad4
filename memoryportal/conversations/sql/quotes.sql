-- Unlike the tombstone of a turn that was removed beforehand. The planner inlines it.
CREATE FUNCTION conversations_arrived(conversation bigint) RETURNS TABLE (state text) LANGUAGE sql STABLE AS $$
    SELECT state FROM conversations_turn WHERE conversation_id = conversation AND role IS NOT NULL
$$;

-- With spaces between. It is apart so that only a reference to a whole conversation pays for setting its query up.
CREATE FUNCTION conversations_states(conversation bigint) RETURNS text LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT string_agg(DISTINCT state, ' ') FROM conversations_arrived(conversation));
END $$;

-- What a reference points to, in one person's conversations only. core.turns.state_of_evidence reads `states`.
-- It gives one character more than a quote has, to show whether it was cut. A range that starts past the end of the
-- turn picks nothing, so the turn's own beginning is quoted.
CREATE FUNCTION conversations_quote(whose bigint, named text, cited_turn int, first int, last int)
RETURNS TABLE (title text, states text, conversation_deleted boolean, role text, speaker text, reported boolean,
               words text)
LANGUAGE sql STABLE AS $$
    SELECT c.title,
           CASE WHEN cited_turn IS NULL THEN conversations_states(c.id) ELSE t.state END,
           c.deleted_at IS NOT NULL, t.role, t.speaker, t.reported,
           coalesce(nullif(substr(t.text, coalesce(first, 0) + 1, least(last - coalesce(first, 0), 501)), ''),
                    left(t.text, 501))
    FROM conversations_conversation c
    LEFT JOIN conversations_turn t ON t.conversation_id = c.id AND t.number = cited_turn
    WHERE c.person_id = whose AND c.external_id = named
    LIMIT 1  -- There is one at most. This keeps the planner to a look-up by both columns.
$$;

-- What the rules need to know of each place that is held here, or was. See core.assertions.CitedTurn.
CREATE FUNCTION conversations_cited(whose bigint, conversations text[], turns int[])
RETURNS TABLE (conversation text, turn int, role text, reported boolean, is_imported boolean, said_at timestamptz,
               state text, turn_has_receipt boolean, arrived_removed boolean,
               conversation_deleted boolean, conversation_has_receipt boolean)
LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT place.conversation, place.turn, t.role, t.reported IS TRUE, t.import_id IS NOT NULL, t.said_at,
           t.state, t.receipt_id IS NOT NULL, t.arrived_removed IS TRUE,
           c.deleted_at IS NOT NULL, c.receipt_id IS NOT NULL
    FROM unnest(conversations, turns) AS place (conversation, turn),
    LATERAL (SELECT * FROM conversations_conversation
             WHERE (person_id, external_id) = (whose, place.conversation) LIMIT 1) c
    LEFT JOIN LATERAL (SELECT * FROM conversations_turn
                       WHERE (conversation_id, number) = (c.id, place.turn) LIMIT 1) t ON true
    WHERE t.id IS NOT NULL OR c.deleted_at IS NOT NULL;
END $$;
