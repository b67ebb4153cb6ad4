from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Segment",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("public_id", models.TextField(primary_key=True, serialize=False)),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("deletion", "Deletion"),
                            ("guards_cleared", "Guards Cleared"),
                            ("revocation", "Revocation"),
                            ("demotion", "Demotion"),
                            ("withdrawal", "Withdrawal"),
                            ("deactivation", "Deactivation"),
                            ("reactivation", "Reactivation"),
                            ("erasure", "Erasure"),
                        ]
                    ),
                ),
                ("at", models.DateTimeField()),
                ("facts", models.JSONField()),
                ("segment", models.TextField(null=True)),
            ],
            options={
                "indexes": [models.Index(condition=models.Q(("segment", None)), fields=["at"], name="entries_to_copy")],
            },
        ),
    ]
