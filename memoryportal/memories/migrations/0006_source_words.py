from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memories", "0005_indexes")]

    operations = [
        migrations.AddField(model_name="posting", name="source_weight", field=models.FloatField(db_default=0)),
        migrations.CreateModel(
            name="IndexRebuild",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("through", models.BigIntegerField()),
                ("last", models.BigIntegerField()),
            ],
        ),
        migrations.RunSQL(
            "INSERT INTO memories_indexrebuild (through, last) "
            "SELECT min(id) - 1, max(id) FROM memories_version HAVING count(*) > 0",
            migrations.RunSQL.noop,
        ),
    ]
