import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("deletion", "0002_routines"), ("db", "0001_drop_released_routines")]

    operations = [
        migrations.RemoveIndex(
            model_name="receipt",
            name="erasure_receipts",
        ),
        migrations.RenameField(model_name="receipt", old_name="way", new_name="kind"),
        migrations.AddField(
            model_name="receipt",
            name="conversation_ids",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), null=True, size=None),
        ),
        migrations.AlterField(
            model_name="receipt",
            name="kind",
            field=models.TextField(
                choices=[
                    ("record", "Record"),
                    ("version", "Version"),
                    ("selection", "Selection"),
                    ("matches", "Matches"),
                    ("namespace", "Namespace"),
                    ("everything", "Everything"),
                    ("conversation", "Conversation"),
                    ("turns", "Turns"),
                    ("expiry", "Expiry"),
                    ("pruning", "Pruning"),
                    ("import", "Import"),
                    ("erasure", "Erasure"),
                ]
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="places",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="receipt",
            name="turns",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="receipt",
            name="uploads_deleted",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="stage",
            name="failing_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="receipt",
            name="retained",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(
                    choices=[
                        ("source_conversation", "Source Conversation"),
                        ("other_conversations", "Other Conversations"),
                        ("memories", "Memories"),
                        ("same_wording", "Same Wording"),
                        ("other_memories", "Other Memories"),
                        ("relearn_guard", "Relearn Guard"),
                        ("subject_fingerprint", "Subject Fingerprint"),
                        ("operational_history", "Operational History"),
                        ("rows_without_id", "Rows Without Id"),
                        ("database_files", "Database Files"),
                        ("write_ahead_log", "Write Ahead Log"),
                        ("backups", "Backups"),
                    ]
                ),
                size=None,
            ),
        ),
        migrations.AlterField(
            model_name="stage",
            name="kind",
            field=models.TextField(),
        ),
        migrations.AlterField(
            model_name="store",
            name="kind",
            field=models.TextField(),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(
                condition=models.Q(("kind", "erasure")), fields=["organisation"], name="erasure_receipts"
            ),
        ),
    ]
