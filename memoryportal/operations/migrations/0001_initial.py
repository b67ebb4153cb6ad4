from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("request_id", models.TextField()),
                ("organisation_id", models.BigIntegerField()),
                ("person", models.TextField()),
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
                ("consent", models.TextField()),
                ("latency_ms", models.FloatField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "indexes": [models.Index(fields=["person", "at"], name="events_by_person")],
            },
        ),
    ]
