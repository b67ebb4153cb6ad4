from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_privacy"),
        ("deletion", "0004_learning"),
    ]

    operations = [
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
                    ("unused", "Unused"),
                    ("import", "Import"),
                    ("erasure", "Erasure"),
                ]
            ),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["organisation", "requested_at"], name="receipts_by_time"),
        ),
    ]
