-- Writes a receipt with its tombstones, stages and jobs, from a deletion as the ledger holds it.
-- `removed` are the versions' keys, and `survivors` maps the id of one that went alone to its record's key.
-- Returns the stages.
CREATE FUNCTION deletion_issue_receipt(
    organisation bigint, person bigint, deletion jsonb, removed bigint[], survivors jsonb, now timestamptz,
    next_scrub timestamptz
) RETURNS jsonb LANGUAGE tuned_plpgsql AS $$
DECLARE
    r deletion_receipt := jsonb_populate_record(NULL::deletion_receipt, deletion -> 'receipt');
    plan record;
    s deletion_stage;
    stages jsonb := '[]';
BEGIN
    INSERT INTO deletion_receipt (
        organisation_id, person_id, public_id, way, requested_at, requested_by, is_moderation, had_shared,
        primary_deleted, versions_deleted, turns_deleted, conversations_deleted, memories_kept, retained, record_ids,
        external_ids)
    VALUES (
        organisation, person, r.public_id, r.way, r.requested_at, r.requested_by, r.is_moderation, r.had_shared,
        r.primary_deleted, r.versions_deleted, r.turns_deleted, r.conversations_deleted, r.memories_kept, r.retained,
        r.record_ids, r.external_ids)
    RETURNING id INTO r.id;
    -- After a restore, the same version can be in the ledger twice: once from each history.
    INSERT INTO deletion_deletedversion (organisation_id, person_id, public_id, receipt_id, surviving_record)
    SELECT organisation, person, version, r.id, (survivors ->> version)::bigint
    FROM jsonb_array_elements_text(deletion -> 'versions') version ON CONFLICT DO NOTHING;

    FOR plan IN SELECT * FROM jsonb_to_recordset(deletion -> 'stages') AS (store text, kind text, aged_out_by date) LOOP
        s := NULL;
        IF plan.kind = 'retention' THEN
            s.status := 'aged_out_by'; s.basis := 'declared';
        ELSIF plan.kind NOT IN ('search_index', 'vector_index') THEN
            s.status := 'queued'; s.job_id := 'job_' || left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 24);
            s.due_at := CASE plan.kind WHEN 'database_files' THEN next_scrub ELSE now + interval '72 hours' END;
        ELSIF plan.kind = 'search_index' AND EXISTS (SELECT FROM memories_posting WHERE version_id = ANY(removed))
           OR plan.kind = 'vector_index' AND EXISTS (SELECT FROM memories_vector WHERE version_id = ANY(removed)) THEN
            s.status := 'failed';
        ELSE
            s.status := 'purged'; s.basis := 'verified'; s.finished_at := now;
        END IF;
        INSERT INTO deletion_stage (receipt_id, store, kind, status, basis, date, finished_at, job_id, due_at, attempts,
                                    calls_accepted, calls_purged)
        VALUES (r.id, plan.store, plan.kind, s.status, s.basis, plan.aged_out_by, s.finished_at, s.job_id, s.due_at, 0,
                '{}', '{}')
        RETURNING * INTO s;
        stages := stages || to_jsonb(s);
        IF plan.kind IN ('webhook', 'redis', 'postgres') THEN
            -- A cache is tried before the answer goes out, so its job gives that attempt time to finish.
            PERFORM enqueue_job('stores', 'run_stage', jsonb_build_object('job_id', s.job_id),
                                CASE plan.kind WHEN 'redis' THEN now + interval '3 seconds' END);
        END IF;
    END LOOP;
    RETURN stages;
END $$;

-- Every way of deleting ends here, with the person's lock held and any turns already removed. It removes and guards
-- the versions, plans the stages, works out what must be admitted to remain, and writes the ledger and the receipt.
-- `request` is from removal.describe. Returns the receipt's fields and its stages.
CREATE FUNCTION deletion_carry_out(request jsonb, whole bigint[], alone bigint[]) RETURNS jsonb
LANGUAGE tuned_plpgsql AS $$
DECLARE
    organisation bigint := request -> 'organisation_key';
    person bigint := request -> 'person_key';
    now timestamptz := request #>> '{receipt,requested_at}';
    next_scrub timestamptz := request ->> 'next_scrub';
    is_erasure boolean := request #>> '{receipt,way}' = 'erasure';
    doomed record;
    cited record;
    store record;
    guards bytea[] := '{}';
    had_vectors boolean;
    stages jsonb := '[{"store": "search_index", "kind": "search_index"}]';
    ageing jsonb := '[]';
    asks_a_store boolean := false;
    rows_without_id boolean := false;
    has_backups boolean := false;
    took_text boolean;
    deletion jsonb;
BEGIN
    SELECT count(*) AS versions, count(*) FILTER (WHERE is_current) AS records, coalesce(array_agg(v.id), '{}') AS keys,
           coalesce(array_agg(v.public_id), '{}') AS ids, coalesce(array_agg(wording), '{}') AS wordings,
           coalesce(array_agg(r.public_id) FILTER (WHERE is_current AND is_whole), '{}') AS lasting_ids,
           array_agg(v.id) FILTER (WHERE is_whole) AS keys_of_whole,
           jsonb_object_agg(v.public_id, record_id) FILTER (WHERE NOT is_whole) AS survivors,
           jsonb_agg(more_external_ids || external_id) FILTER (WHERE external_id IS NOT NULL) AS external_ids,
           bool_or(external_id IS NULL AND channel <> 'portal') AS lacks_external_id,
           coalesce(bool_or(scope = 'org'), false) AS had_shared
    INTO doomed
    FROM (SELECT *, true AS is_whole FROM memories_version WHERE record_id = ANY(whole)
          UNION ALL
          SELECT *, false FROM memories_version WHERE id = ANY(alone) AND record_id <> ALL(whole)) v
    JOIN memories_record r ON r.id = v.record_id
    WHERE v.person_id + 0 = person;  -- The sum keeps the planner from starting with all of the person's versions.

    -- A reference to a whole conversation guards nothing, and nor do those of a version that goes alone.
    SELECT bool_or(coalesce(quote.state, 'not_held') = 'not_held' OR quote.state = 'available' AND NOT is_erasure) AS remains,
           array_agg(memories_turn_fingerprint((request ->> 'turn_key')::bytea, conversation, turn))
               FILTER (WHERE turn IS NOT NULL AND version = ANY(doomed.keys_of_whole)) AS guards
    INTO cited
    FROM (SELECT id, cited_conversation, cited_turn FROM memories_version WHERE id = ANY(doomed.keys)
          UNION ALL
          SELECT version_id, cited_conversation, cited_turn FROM memories_evidence WHERE version_id = ANY(doomed.keys)
         ) AS reference (version, conversation, turn)
    LEFT JOIN conversations_quote(person, conversation, turn, NULL, NULL) quote ON true
    WHERE conversation IS NOT NULL;

    IF (request -> 'guard')::boolean THEN
        guards := doomed.wordings || cited.guards;
        PERFORM memories_raise_guards(organisation, person, guards, now);
    END IF;
    had_vectors := memories_remove(doomed.keys, whole);

    IF had_vectors OR doomed.versions > 0 AND (request -> 'has_vectors')::boolean THEN
        stages := stages || '{"store": "vector_index", "kind": "vector_index"}';
    END IF;
    took_text := doomed.versions > 0 OR is_erasure OR (request #> '{receipt,turns_deleted}')::int > 0;
    FOR store IN SELECT name, kind, retention_days, options ->> 'match' = 'external_id' AS by_external_id
                 FROM deletion_store WHERE organisation_id = organisation AND took_text ORDER BY retention_days, id LOOP
        IF store.kind = 'retention' THEN
            ageing := ageing || jsonb_build_object('store', store.name, 'kind', store.kind,
                                                   'aged_out_by', (now AT TIME ZONE 'UTC')::date + store.retention_days);
            has_backups := has_backups OR store.name ILIKE '%backup%';
        -- A cached answer can quote a turn, so a cache is emptied even when no record goes.
        ELSIF (CASE WHEN store.by_external_id THEN doomed.external_ids IS NOT NULL
                    ELSE store.kind = 'redis' OR doomed.versions > 0 END) THEN
            stages := stages || jsonb_build_object('store', store.name, 'kind', store.kind);
            asks_a_store := true;
        END IF;
        rows_without_id := rows_without_id OR coalesce(store.by_external_id AND doomed.lacks_external_id, false);
    END LOOP;
    IF took_text AND next_scrub IS NOT NULL THEN
        stages := stages || '{"store": "database_files", "kind": "database_files"}';
    END IF;

    deletion := (request -> 'deletion') || jsonb_build_object(
        'stages', stages || ageing, 'records', doomed.lasting_ids, 'versions', doomed.ids,
        'guards', ARRAY(SELECT encode(guard, 'hex') FROM unnest(guards) guard),
        'receipt', (request -> 'receipt') || jsonb_build_object(
            'had_shared', doomed.had_shared, 'primary_deleted', doomed.records,
            'versions_deleted', doomed.versions - doomed.records,
            'record_ids', ARRAY(SELECT DISTINCT unnest(doomed.ids || doomed.lasting_ids::text[] COLLATE "C")
                                WHERE asks_a_store ORDER BY 1),
            'external_ids', ARRAY(SELECT DISTINCT jsonb_path_query(doomed.external_ids, '$[*][*]') #>> '{}'
                                  WHERE asks_a_store ORDER BY 1),
            'retained', array_remove(ARRAY[
                CASE WHEN cited.remains AND request #>> '{receipt,way}' <> 'import' THEN 'source_conversation' END,
                CASE WHEN (request #>> '{receipt,memories_kept}')::int > 0 THEN 'memories' END,
                CASE WHEN EXISTS (SELECT FROM memories_version WHERE wording = ANY(array_remove(doomed.wordings, '')))
                     THEN 'same_wording' END,
                CASE WHEN guards <> '{}' THEN 'relearn_guard' END,
                CASE WHEN is_erasure THEN 'subject_fingerprint' END,
                'operational_history',
                CASE WHEN rows_without_id THEN 'rows_without_id' END,
                CASE WHEN took_text AND next_scrub IS NULL THEN 'database_files' END,
                CASE WHEN took_text AND NOT has_backups AND (SELECT backed_up FROM accounts_installation WHERE id = 1)
                     THEN 'backups' END], NULL)));
    PERFORM ledger_append(request #>> '{receipt,public_id}', 'deletion', now,
                          (request -> 'whose') || jsonb_build_object('deletion', deletion));
    RETURN (deletion -> 'receipt') - '{record_ids,external_ids}'::text[] || jsonb_build_object(
        'stages', deletion_issue_receipt(organisation, person, deletion, doomed.keys, doomed.survivors, now, next_scrub));
END $$;

-- The commonest deletion, whole: one of the person's own records. Null if that is not what the id names.
CREATE FUNCTION deletion_delete_own_record(request jsonb, version_id text, log_entry jsonb, attempt jsonb)
RETURNS jsonb LANGUAGE tuned_plpgsql AS $$
DECLARE
    person bigint := request -> 'person_key';
    named record;
    receipt jsonb;
BEGIN
    PERFORM FROM accounts_person WHERE id = person FOR NO KEY UPDATE;
    SELECT person_id, record_id, scope, namespace INTO named FROM memories_version WHERE public_id = version_id;
    IF named.person_id IS DISTINCT FROM person THEN
        RETURN NULL;
    END IF;
    receipt := deletion_carry_out(request, ARRAY[named.record_id], '{}');
    PERFORM audit_log(log_entry, 1),
            operations_record(attempt || jsonb_build_object('scope', named.scope, 'namespace', named.namespace), 0);
    RETURN receipt;
END $$;
