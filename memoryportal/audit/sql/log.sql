CREATE FUNCTION audit_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'The access log is append-only.';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON audit_accessentry EXECUTE FUNCTION audit_refuse_change();
CREATE TRIGGER never_emptied BEFORE TRUNCATE ON audit_accessentry EXECUTE FUNCTION audit_refuse_change();

-- `entry` is from accounts.trails.log_entry.
CREATE FUNCTION audit_log(entry jsonb, records int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit_accessentry (organisation_id, actor, subject, action, at, via, reason_id, credential, details,
                                   records_returned)
    SELECT organisation_id, actor, subject, action, at, via, reason_id, credential, details, records
    FROM jsonb_populate_record(NULL::audit_accessentry, entry);
END $$;

-- When the person's visit before this one ended, and when staff last looked. A visit has no gap as long as `pause`.
CREATE FUNCTION audit_last_visits(named text, now timestamptz, pause interval, OUT own timestamptz, OUT staff timestamptz)
LANGUAGE tuned_plpgsql STABLE AS $$
DECLARE
    began timestamptz;
    earlier timestamptz := now;
BEGIN
    WHILE earlier IS NOT NULL LOOP
        began := earlier;
        SELECT min(at) INTO earlier FROM audit_accessentry
        WHERE subject = named AND via = 'portal' AND actor = subject AND at >= began - pause AND at < began;
    END LOOP;
    SELECT max(at) INTO own FROM audit_accessentry WHERE subject = named AND via = 'portal' AND actor = subject AND at < began;
    SELECT max(at) INTO staff FROM audit_accessentry WHERE subject = named AND reason_id IS NOT NULL;
END $$;
