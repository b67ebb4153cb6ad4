-- These fetch and save. What a deletion takes, and what its receipt says, is decided in plan.py and core/retained.py.

-- All versions of the `whole` records and the `alone` ones by themselves, each as a plan.Going; and the stores.
-- Subqueries leave the planner no choice: a join that was planned on emptied tables can take quadratic time.
CREATE FUNCTION deletion_load(
    organisation bigint, whose bigint, whole bigint[], alone bigint[], with_text boolean,
    OUT versions json, OUT stores json, OUT has_backups boolean, OUT was_exposed boolean
) LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    SELECT coalesce(json_agg(going ORDER BY going.key), '[]') INTO versions FROM (
        SELECT v.id AS key, v.public_id AS id, v.record_id AS record_key,
               (SELECT r.public_id FROM memories_record r WHERE r.id = v.record_id) AS record_id,
               v.is_whole, v.is_current, CASE WHEN with_text THEN v.text ELSE '' END AS text,
               CASE WHEN with_text THEN v.data_json END AS data_json,
               encode(v.wording, 'hex') AS wording, v.scope, v.namespace, v.written_at,
               array_remove(v.external_id || v.more_external_ids, NULL) AS external_ids,
               ARRAY(SELECT DISTINCT channel FROM memories_assertion WHERE version_id = v.id AND external_id IS NULL)
                   AS channels_without_id,
               EXISTS (SELECT FROM memories_vector WHERE version_id = v.id) AS has_vector,
               ARRAY(SELECT json_build_array(cited_conversation, cited_turn) FROM memories_evidence
                     WHERE version_id = v.id AND is_first IS TRUE) AS cited
        FROM (SELECT *, true AS is_whole FROM memories_version m WHERE m.record_id = ANY(whole)
              UNION ALL
              SELECT *, false FROM memories_version m WHERE m.id = ANY(alone) AND m.record_id <> ALL(whole)) v
        WHERE v.person_id + 0 = whose  -- The sum keeps the planner from starting with all of the person's versions.
    ) going;
    SELECT coalesce(json_agg(s), '[]') INTO stores FROM deletion_store s WHERE organisation_id = organisation;
    has_backups := EXISTS (SELECT FROM accounts_installation WHERE backed_up);
    was_exposed := EXISTS (SELECT FROM deletion_exposure WHERE person_id = whose);
END $$;

CREATE FUNCTION deletion_find_named(whose bigint, ids text[])
RETURNS TABLE (id text, key bigint, record_key bigint, is_current boolean) LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT v.public_id COLLATE "default", v.id, v.record_id, v.is_current FROM memories_version v
    WHERE v.public_id = ANY(ids COLLATE "C") AND v.person_id + 0 = whose;
END $$;

-- Which of these turns have text and which versions exist, and for each conversation that has a row here, its
-- core.deletion_rules.ConversationState.
CREATE FUNCTION deletion_look_up(
    whose bigint, names text[], turn_names text[], turn_numbers int[], ids text[],
    OUT conversations json, OUT turns json, OUT versions text[]
) LANGUAGE tuned_plpgsql AS $$
BEGIN
    SELECT coalesce(json_object_agg(wanted, json_build_object(
        'has_text', EXISTS (SELECT FROM conversations_turn WHERE conversation_id = c.id AND state = 'available'),
        'has_title', c.title IS NOT NULL,
        'was_received', EXISTS (SELECT FROM conversations_arrived(c.id)),
        'is_deleted', c.deleted_at IS NOT NULL)), '{}') INTO conversations
    FROM unnest(names) wanted,
    LATERAL (SELECT * FROM conversations_conversation WHERE (person_id, external_id) = (whose, wanted) LIMIT 1) c;

    SELECT coalesce(json_agg(json_build_array(place.name, place.number)), '[]') INTO turns
    FROM unnest(turn_names, turn_numbers) AS place (name, number),
    LATERAL (SELECT id FROM conversations_conversation WHERE (person_id, external_id) = (whose, place.name) LIMIT 1) c,
    LATERAL (SELECT state FROM conversations_turn t WHERE (t.conversation_id, t.number) = (c.id, place.number) LIMIT 1) t
    WHERE t.state = 'available';

    versions := ARRAY(SELECT public_id FROM memories_version WHERE public_id = ANY(ids) AND person_id + 0 = whose);
END $$;

-- After a restore, a version can be in the ledger twice: once from each history.
CREATE FUNCTION deletion_save_receipt(receipt jsonb, stages jsonb, versions jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    r deletion_receipt := jsonb_populate_record(NULL::deletion_receipt, receipt);
BEGIN
    r.id := nextval('deletion_receipt_id_seq');
    INSERT INTO deletion_receipt SELECT r.*;
    INSERT INTO deletion_deletedversion (organisation_id, person_id, public_id, receipt_id, surviving_record)
    SELECT r.organisation_id, r.person_id, version.key, r.id, version.value::bigint
    FROM jsonb_each_text(versions) version ON CONFLICT DO NOTHING;
    INSERT INTO deletion_stage (receipt_id, store, kind, status, basis, date, finished_at, job_id, due_at, attempts,
                                calls_accepted, calls_purged)
    SELECT r.id, store, kind, status, basis, date, finished_at, job_id, due_at, 0, '{}', '{}'
    FROM jsonb_populate_recordset(NULL::deletion_stage, stages);
END $$;

-- When a record joins another, the ids of versions that it had lost still lead to it, and so does who was shown it.
CREATE FUNCTION deletion_follow_merge(whose bigint, merged bigint, survivor bigint) RETURNS void
LANGUAGE tuned_plpgsql AS $$
BEGIN
    INSERT INTO deletion_exposure (organisation_id, person_id, processor, retention_days, conversation_id, record_key, until)
    SELECT organisation_id, person_id, processor, retention_days, conversation_id, survivor, until FROM deletion_exposure
    WHERE (person_id, conversation_id, record_key) = (whose, '', merged) ON CONFLICT DO NOTHING;
    UPDATE deletion_deletedversion SET surviving_record = survivor
    WHERE receipt_id = ANY(ARRAY(SELECT id FROM deletion_receipt WHERE person_id = whose AND versions_deleted > 0))
      AND surviving_record = merged;
END $$;
