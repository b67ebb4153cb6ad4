-- One request's event and, if it was accepted, its usage and charge. `attempt` is metering.attempts.Attempt.
CREATE FUNCTION operations_record(attempt jsonb, results int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    e operations_event := jsonb_populate_record(NULL::operations_event, attempt);
    list record;
BEGIN
    INSERT INTO operations_event (request_id, organisation_id, person, operation, scope, namespace, status, refused,
                                  replayed, consent, model, at, latency_ms)
    VALUES (e.request_id, e.organisation_id, e.person, e.operation, e.scope, e.namespace, e.status, e.refused,
            e.replayed, e.consent, e.model, e.at,
            round(e.latency_ms::numeric + 1000 * extract(epoch FROM clock_timestamp() - statement_timestamp()), 2))
    RETURNING id INTO e.id;
    IF e.refused OR e.replayed OR e.operation = 'turns' THEN
        RETURN;
    END IF;
    INSERT INTO operations_usage (id, request_id, results_returned) VALUES (e.id, e.request_id, results);
    SELECT version, environment, currency, (prices ->> e.operation)::numeric AS price INTO list
    FROM operations_pricelist WHERE organisation_id = e.organisation_id ORDER BY version DESC LIMIT 1;
    INSERT INTO operations_charge (id, request_id, quantity, amount, pricing_version, environment, currency)
    VALUES (e.id, e.request_id, 1, coalesce(list.price, 0), coalesce(list.version, 0),
            coalesce(list.environment, 'test'), list.currency);
END $$;
