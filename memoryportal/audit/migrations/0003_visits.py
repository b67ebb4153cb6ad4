from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_routines"),
    ]

    operations = [
        migrations.AlterField(
            model_name="accessentry",
            name="action",
            field=models.TextField(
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
                    ("check_up_begun", "Check Up Begun"),
                    ("check_up_finished", "Check Up Finished"),
                ]
            ),
        ),
        migrations.AddIndex(
            model_name="accessentry",
            index=models.Index(
                condition=models.Q(("actor", models.F("subject")), ("via", "portal")),
                fields=["subject", "at"],
                name="own_visits",
            ),
        ),
        migrations.AddIndex(
            model_name="accessentry",
            index=models.Index(
                condition=models.Q(("reason_id__isnull", False)), fields=["subject", "at"], name="staff_visits"
            ),
        ),
    ]
