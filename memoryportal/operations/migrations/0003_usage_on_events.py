from django.db import migrations, models

MOVE = """
UPDATE operations_event event
SET (results_returned, quantity, amount, pricing_version, environment, currency)
  = (kept.results_returned, kept.quantity, kept.amount, kept.pricing_version, kept.environment, kept.currency)
FROM (operations_usage FULL JOIN operations_charge USING (id)) kept WHERE kept.id = event.id
"""


class Migration(migrations.Migration):
    dependencies = [("operations", "0002_routines")]

    operations = [
        migrations.AddField("event", "results_returned", models.IntegerField(null=True)),
        migrations.AddField("event", "quantity", models.IntegerField(null=True)),
        migrations.AddField("event", "amount", models.DecimalField(decimal_places=6, max_digits=24, null=True)),
        migrations.AddField("event", "pricing_version", models.IntegerField(null=True)),
        migrations.AddField("event", "environment", models.TextField(null=True)),
        migrations.AddField("event", "currency", models.TextField(null=True)),
        migrations.RunSQL(MOVE),
        migrations.DeleteModel("Charge"),
        migrations.DeleteModel("Usage"),
    ]
