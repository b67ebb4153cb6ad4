from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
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
                        ]
                    ),
                ),
                ("at", models.DateTimeField()),
                ("records_returned", models.IntegerField()),
                ("via", models.TextField()),
                ("impersonation_id", models.TextField(null=True)),
            ],
            options={
                "indexes": [models.Index(fields=["subject", "at"], name="access_by_subject")],
            },
        ),
    ]
