-- Release 0.1.0 kept one derivation for a version. Its first citation stood in the version's row, and the others in
-- memories_evidence. A repeat of a write that had cited nothing put its own citation first, so the first is taken to
-- be the write's own only where nothing speaks against that.
CREATE TEMPORARY TABLE lent ON COMMIT DROP AS
SELECT v.id
FROM memories_version v
JOIN memories_record r ON r.id = v.record_id
LEFT JOIN conversations_conversation c ON (c.person_id, c.external_id) = (v.person_id, v.cited_conversation)
LEFT JOIN conversations_turn t ON (t.conversation_id, t.number) = (c.id, v.cited_turn)
WHERE v.cited_conversation IS NOT NULL AND CASE
    WHEN v.channel = 'portal' OR v.change = 'corrected' THEN true  -- Typing and correcting cite nothing.
    WHEN v.change = 'restored' THEN false  -- See below.
    WHEN v.channel = 'import' THEN t.import_id IS NULL AND t.role IS NOT NULL AND t.received_at > r.created_at
    -- The turn came after the write, and a write was answered "duplicate" soon after the turn.
    ELSE t.role IS NOT NULL AND least(t.at, t.received_at) > v.written_at AND EXISTS (
        SELECT FROM operations_event e
        WHERE e.person = (SELECT public_id COLLATE "C" FROM accounts_person WHERE id = v.person_id)
        AND e.at BETWEEN least(t.at, t.received_at) AND t.received_at + interval '10 minutes'
        AND e.status = 'duplicate' AND NOT e.replayed)
END;

-- A restored version copied its citations from an earlier one, which can vouch for the first.
INSERT INTO lent
SELECT id FROM memories_version v
WHERE change = 'restored' AND cited_conversation IS NOT NULL AND channel <> 'portal' AND NOT EXISTS (
    SELECT FROM memories_version original
    WHERE (original.record_id, original.wording, original.derivation, original.cited_conversation)
        = (v.record_id, v.wording, v.derivation, v.cited_conversation)
    AND original.cited_turn IS NOT DISTINCT FROM v.cited_turn
    AND original.change <> 'restored' AND original.id NOT IN (SELECT id FROM lent));

-- Every citation gets a row. A negative key puts the first before the others.
UPDATE memories_evidence e SET assertion_number = numbered.place + 1 + (lent.id IS NOT NULL)::int
FROM (SELECT id, version_id, row_number() OVER (PARTITION BY version_id ORDER BY id) AS place FROM memories_evidence) numbered
LEFT JOIN lent ON lent.id = numbered.version_id
WHERE e.id = numbered.id;

INSERT INTO memories_evidence (id, organisation_id, person_id, version_id, assertion_number, is_first,
                               cited_conversation, cited_turn, quote_start, quote_end)
SELECT -v.id, organisation_id, person_id, v.id, 1 + (lent.id IS NOT NULL)::int, true,
       v.cited_conversation, v.cited_turn, quote_start, quote_end
FROM memories_version v LEFT JOIN lent USING (id) WHERE v.cited_conversation IS NOT NULL;

UPDATE memories_version SET (cited_conversation, cited_turn, quote_start, quote_end) = (NULL, NULL, NULL, NULL)
WHERE id IN (SELECT id FROM lent);

UPDATE memories_version v
SET act = v.change, typed = v.channel = 'portal', asserted_at = v.written_at,
    vouched = v.pinned AND (v.import_id IS NULL OR (v.confirmed_at > r.created_at) IS TRUE),
    cites_own_words = v.derivation = 'stated' AND EXISTS (
        SELECT FROM conversations_conversation c JOIN conversations_turn t ON t.conversation_id = c.id
        WHERE (c.person_id, c.external_id, t.number) = (v.person_id, v.cited_conversation, v.cited_turn)
        AND t.role = 'user' AND NOT t.reported),
    source_count = coalesce(cited.places, 0),
    assertion_count = coalesce(cited.last_number, 1),
    last_number = coalesce(cited.last_number, 1)
FROM memories_version same
JOIN memories_record r ON r.id = same.record_id
LEFT JOIN (SELECT version_id, count(*) AS places, max(assertion_number) AS last_number
           FROM memories_evidence GROUP BY version_id) cited ON cited.version_id = same.id
WHERE same.id = v.id;

INSERT INTO memories_assertion (organisation_id, person_id, version_id, number, derivation, channel, act, typed,
                                written_by, source_type, source_id, written_at, expires_at, import_id, external_id)
SELECT organisation_id, person_id, id, 1, derivation, channel, act, typed,
       written_by, source_type, source_id, asserted_at, expires_at, import_id, external_id
FROM memories_version;

-- A citation of a turn that the version's import did not bring is not that import's, and outlasts its undoing.
INSERT INTO memories_assertion (organisation_id, person_id, version_id, number, derivation, channel, act, typed,
                                expires_at, import_id, external_id)
SELECT v.organisation_id, v.person_id, v.id, e.assertion_number, 'unknown',
       CASE WHEN v.channel = 'import' AND NOT is_from_elsewhere THEN 'import' ELSE 'api' END, 'also_cited', false,
       v.expires_at, CASE WHEN NOT is_from_elsewhere THEN v.import_id END, v.external_id
FROM memories_evidence e
JOIN memories_version v ON v.id = e.version_id
LEFT JOIN conversations_conversation c ON (c.person_id, c.external_id) = (e.person_id, e.cited_conversation)
LEFT JOIN conversations_turn t ON (t.conversation_id, t.number) = (c.id, e.cited_turn),
LATERAL (SELECT t.role IS NOT NULL AND t.import_id IS NULL AS is_from_elsewhere) turn
WHERE e.assertion_number > 1;
