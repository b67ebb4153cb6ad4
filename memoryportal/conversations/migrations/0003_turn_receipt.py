from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_routines"), ("db", "0001_drop_released_routines")]

    operations = [
        migrations.AddField(
            model_name="turn",
            name="receipt_id",
            field=models.TextField(null=True),
        ),
    ]
