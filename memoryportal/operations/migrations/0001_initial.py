import django.contrib.postgres.indexes
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Charge",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("request_id", models.TextField()),
                ("quantity", models.IntegerField()),
                ("amount", models.DecimalField(decimal_places=6, max_digits=24)),
                ("pricing_version", models.IntegerField()),
                ("environment", models.TextField()),
                ("currency", models.TextField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("request_id", models.TextField()),
                ("results_returned", models.IntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="DailyTotal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("organisation_id", models.BigIntegerField()),
                ("person", models.TextField()),
                ("day", models.DateField()),
                (
                    "operation",
                    models.TextField(
                        choices=[
                            ("write", "Write"),
                            ("recall", "Recall"),
                            ("export", "Export"),
                            ("delete", "Delete"),
                            ("turns", "Turns"),
                        ]
                    ),
                ),
                ("pricing_version", models.IntegerField(null=True)),
                ("environment", models.TextField(null=True)),
                ("currency", models.TextField(null=True)),
                ("requests", models.BigIntegerField()),
                ("refusals", models.BigIntegerField()),
                ("latency_ms", models.FloatField()),
                ("used", models.BigIntegerField()),
                ("results_returned", models.BigIntegerField()),
                ("quantity", models.BigIntegerField()),
                ("amount", models.DecimalField(decimal_places=6, max_digits=30)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["person", "day"], name="totals_by_person"),
                    models.Index(fields=["organisation_id", "day"], name="totals_by_organisation"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("request_id", models.TextField(db_collation="C")),
                ("organisation_id", models.BigIntegerField()),
                ("person", models.TextField(db_collation="C")),
                (
                    "operation",
                    models.TextField(
                        choices=[
                            ("write", "Write"),
                            ("recall", "Recall"),
                            ("export", "Export"),
                            ("delete", "Delete"),
                            ("turns", "Turns"),
                        ]
                    ),
                ),
                ("scope", models.TextField(null=True)),
                ("namespace", models.TextField(null=True)),
                ("status", models.TextField()),
                ("refused", models.BooleanField()),
                ("replayed", models.BooleanField()),
                ("consent", models.TextField()),
                ("model", models.TextField()),
                ("latency_ms", models.FloatField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["person", "at"], name="events_by_person"),
                    models.Index(fields=["request_id"], name="events_by_request"),
                    django.contrib.postgres.indexes.BrinIndex(autosummarize=True, fields=["at"], name="events_by_time"),
                ],
            },
        ),
        migrations.CreateModel(
            name="FailedCredentials",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("organisation_id", models.BigIntegerField()),
                ("minute", models.DateTimeField()),
                ("count", models.IntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("minute", "organisation_id"), name="one_count_a_minute")
                ],
            },
        ),
        migrations.CreateModel(
            name="PriceList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("organisation_id", models.BigIntegerField()),
                ("version", models.IntegerField()),
                ("environment", models.TextField()),
                ("currency", models.TextField()),
                ("prices", models.JSONField()),
                ("set_by", models.TextField(null=True)),
                ("set_at", models.DateTimeField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("organisation_id", "version"), name="one_price_list_a_version")
                ],
            },
        ),
    ]
