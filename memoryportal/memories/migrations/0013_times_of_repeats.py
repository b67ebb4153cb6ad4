from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memories", "0012_sweep_rewinds")]

    operations = [
        migrations.AddField("assertion", "event_time", models.DateTimeField(null=True)),
        migrations.AddField("version", "last_event_time", models.DateTimeField(null=True)),
    ]
