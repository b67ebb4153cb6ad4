CREATE FUNCTION audit_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'The access log is append-only.';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON audit_accessentry EXECUTE FUNCTION audit_refuse_change();
CREATE TRIGGER never_emptied BEFORE TRUNCATE ON audit_accessentry EXECUTE FUNCTION audit_refuse_change();

-- `entry` is from accounts.trails.log_entry.
CREATE FUNCTION audit_log(entry jsonb, records int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit_accessentry (organisation_id, actor, subject, action, at, via, reason_id, records_returned)
    SELECT organisation_id, actor, subject, action, at, via, reason_id, records
    FROM jsonb_populate_record(NULL::audit_accessentry, entry);
END $$;
