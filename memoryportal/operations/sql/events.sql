-- One request's event and, if it was accepted, its usage and charge. `attempt` is metering.attempts.Attempt.
CREATE FUNCTION operations_record(attempt jsonb, results int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    e operations_event := jsonb_populate_record(NULL::operations_event, attempt);
BEGIN
    IF NOT (e.refused OR e.replayed OR e.operation = 'turns') THEN
        SELECT version, environment, currency, prices ->> e.operation
        INTO e.pricing_version, e.environment, e.currency, e.amount
        FROM operations_pricelist WHERE organisation_id = e.organisation_id ORDER BY version DESC LIMIT 1;
        e.results_returned := results;
        e.quantity := 1;
        e.amount := coalesce(e.amount, 0);
        e.pricing_version := coalesce(e.pricing_version, 0);
        e.environment := coalesce(e.environment, 'test');
    END IF;
    e.latency_ms := round(100 * e.latency_ms + 1e5 * date_part('epoch', clock_timestamp() - statement_timestamp())) / 100;
    INSERT INTO operations_event (
        request_id, organisation_id, person, operation, scope, namespace, status, refused, replayed, consent, model, at,
        latency_ms, results_returned, quantity, amount, pricing_version, environment, currency)
    VALUES (e.request_id, e.organisation_id, e.person, e.operation, e.scope, e.namespace, e.status, e.refused, e.replayed,
            e.consent, e.model, e.at, e.latency_ms, e.results_returned, e.quantity, e.amount, e.pricing_version,
            e.environment, e.currency);
END $$;
