"""A function, so that the hot paths can meter a request within their one round trip."""

from django.db import migrations

CREATE = """
CREATE OR REPLACE FUNCTION operations_record(
    request text, organisation bigint, person text, operation text, scope text, namespace text, consent text,
    model text, spent_ms float8, at timestamptz, status text, refused boolean, replayed boolean, results int
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    event bigint;
    list record;
BEGIN
    INSERT INTO operations_event (request_id, organisation_id, person, operation, scope, namespace, status, refused,
                                  replayed, consent, model, latency_ms, at)
    VALUES (request, organisation, person, operation, scope, namespace, status, refused, replayed, consent, model,
            round(spent_ms::numeric + 1000 * extract(epoch FROM clock_timestamp() - statement_timestamp()), 2), at)
    RETURNING id INTO event;
    IF refused OR replayed OR operation = 'turns' THEN
        RETURN;
    END IF;
    INSERT INTO operations_usage (id, request_id, results_returned) VALUES (event, request, results);
    SELECT version, environment, currency, (prices ->> operation)::numeric AS price INTO list
    FROM operations_pricelist WHERE organisation_id = organisation ORDER BY version DESC LIMIT 1;
    INSERT INTO operations_charge (id, request_id, quantity, amount, pricing_version, environment, currency)
    VALUES (event, request, 1, coalesce(list.price, 0), coalesce(list.version, 0), coalesce(list.environment, 'test'),
            list.currency);
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("operations", "0001_initial")]
    operations = [migrations.RunSQL([CREATE], "DROP FUNCTION operations_record")]
