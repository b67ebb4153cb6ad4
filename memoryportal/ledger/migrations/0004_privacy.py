from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0003_learning"),
    ]

    operations = [
        migrations.AlterField(
            model_name="entry",
            name="kind",
            field=models.TextField(
                choices=[
                    ("deletion", "Deletion"),
                    ("guards_cleared", "Guards Cleared"),
                    ("revocation", "Revocation"),
                    ("demotion", "Demotion"),
                    ("withdrawal", "Withdrawal"),
                    ("processors_withdrawn", "Processors Withdrawn"),
                    ("deactivation", "Deactivation"),
                    ("reactivation", "Reactivation"),
                    ("erasure", "Erasure"),
                    ("hold", "Hold"),
                    ("hold_released", "Hold Released"),
                ]
            ),
        ),
    ]
