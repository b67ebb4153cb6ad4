-- The kept counts, and when the person's records were last retrieved or their conversations last grew.
CREATE FUNCTION review_kept(
    whose bigint, named text,
    OUT stamp text, OUT made_at timestamptz, OUT counts json, OUT is_resumable boolean, OUT last_activity text
) LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    SELECT t.stamp, t.made_at, t.counts INTO stamp, made_at, counts FROM review_tally t WHERE t.person_id = whose;
    is_resumable := EXISTS (SELECT FROM review_checkup WHERE person_id = whose AND finished_at IS NULL AND steps <> '[]');
    last_activity := concat(
        extract(epoch FROM (SELECT max(at) FROM operations_event WHERE person = named)), ' ',
        extract(epoch FROM (SELECT max(last_turn_at) FROM conversations_conversation WHERE person_id = whose)));
END $$;

CREATE FUNCTION review_keep(organisation bigint, whose bigint, new_stamp text, now timestamptz, new_counts jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO review_tally (organisation_id, person_id, stamp, made_at, counts)
    VALUES (organisation, whose, new_stamp, now, new_counts)
    ON CONFLICT (person_id) DO UPDATE SET stamp = excluded.stamp, made_at = excluded.made_at, counts = excluded.counts;
END $$;
