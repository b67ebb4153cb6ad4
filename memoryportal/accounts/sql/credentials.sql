-- Makers are checked at each use, so that a credential minted while its maker is being revoked dies as well.
CREATE FUNCTION accounts_is_live(c accounts_credential, now timestamptz) RETURNS boolean
LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN c.revoked_at IS NULL AND (c.expires_at IS NULL OR c.expires_at > now)
       AND NOT EXISTS (SELECT FROM accounts_credential WHERE id = ANY(c.makers) AND revoked_at IS NOT NULL)
       AND (c.person_id IS NULL OR c.kind = 'export'  -- An export link is for a leaver.
            OR EXISTS (SELECT FROM accounts_person WHERE id = c.person_id AND status = 'active'));
END $$;

CREATE FUNCTION accounts_find_credential(wanted bytea, now timestamptz)
RETURNS TABLE (credential accounts_credential, organisation accounts_organisation, person accounts_person)
LANGUAGE tuned_plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT c, o, p FROM accounts_credential c
    JOIN accounts_organisation o ON o.id = c.organisation_id LEFT JOIN accounts_person p ON p.id = c.person_id
    WHERE c.digest = wanted AND accounts_is_live(c, now);
END $$;
