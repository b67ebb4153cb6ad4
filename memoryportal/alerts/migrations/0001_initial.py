import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Anomaly",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.TextField(unique=True)),
                (
                    "rule",
                    models.TextField(
                        choices=[
                            ("staff_opened_many", "Staff Opened Many"),
                            ("failed_credentials", "Failed Credentials"),
                            ("mass_deletion", "Mass Deletion"),
                            ("failing_store", "Failing Store"),
                        ]
                    ),
                ),
                ("about", models.TextField()),
                ("count", models.IntegerField()),
                ("at", models.DateTimeField()),
                (
                    "organisation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="accounts.organisation"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("channel", models.TextField()),
                (
                    "status",
                    models.TextField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Failed")],
                        default="pending",
                    ),
                ),
                ("attempts", models.JSONField(default=list)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "anomaly",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="deliveries", to="alerts.anomaly"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="anomaly",
            index=models.Index(fields=["organisation", "at"], name="anomalies_by_time"),
        ),
    ]
