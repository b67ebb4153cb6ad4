from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="AccessEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("organisation_id", models.BigIntegerField()),
                ("actor", models.TextField(null=True)),
                ("subject", models.TextField(null=True)),
                (
                    "action",
                    models.TextField(
                        choices=[
                            ("list", "List"),
                            ("view", "View"),
                            ("conversation", "Conversation"),
                            ("export", "Export"),
                            ("delete", "Delete"),
                            ("delete_all", "Delete All"),
                            ("consent", "Consent"),
                            ("credential", "Credential"),
                            ("impersonation_start", "Impersonation Start"),
                            ("impersonation_end", "Impersonation End"),
                            ("investigation", "Investigation"),
                            ("role", "Role"),
                            ("departure", "Departure"),
                            ("departure_cancelled", "Departure Cancelled"),
                        ]
                    ),
                ),
                ("at", models.DateTimeField()),
                ("records_returned", models.IntegerField()),
                ("via", models.TextField()),
                ("reason_id", models.TextField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["subject", "at"], name="access_by_subject"),
                    models.Index(fields=["organisation_id", "at"], name="access_by_organisation"),
                ],
            },
        ),
    ]
