from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0003_turn_receipt"),
    ]

    operations = [
        migrations.AddField(
            model_name="turn",
            name="is_learned",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
