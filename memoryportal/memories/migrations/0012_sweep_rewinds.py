from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memories", "0011_rebuild_for_more_spellings")]

    operations = [migrations.AddField("vectorsweep", "rewinds", models.BigIntegerField(db_default=0))]
