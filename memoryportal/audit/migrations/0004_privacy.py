from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0003_visits"),
    ]

    operations = [
        migrations.AddField(
            model_name="accessentry",
            name="credential",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="accessentry",
            name="details",
            field=models.JSONField(null=True),
        ),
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
                    ("investigation_end", "Investigation End"),
                    ("password", "Password"),
                    ("person", "Person"),
                    ("people", "People"),
                    ("departure_decisions", "Departure Decisions"),
                    ("access_request", "Access Request"),
                    ("hold", "Hold"),
                    ("hold_released", "Hold Released"),
                    ("deletion_refused", "Deletion Refused"),
                    ("receipts", "Receipts"),
                    ("receipt_signed", "Receipt Signed"),
                    ("log", "Log"),
                    ("setting", "Setting"),
                    ("store", "Store"),
                    ("retry", "Retry"),
                    ("import", "Import"),
                    ("backup", "Backup"),
                    ("restore", "Restore"),
                    ("maintenance", "Maintenance"),
                ]
            ),
        ),
    ]
