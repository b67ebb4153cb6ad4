from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memories", "0007_learning")]

    operations = [
        migrations.CreateModel(
            name="UnfiledPostings",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "corpus", "version_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("corpus", models.BigIntegerField()),
                ("version_id", models.BigIntegerField(db_index=True)),
                ("length", models.IntegerField()),
                ("expires_at", models.DateTimeField(null=True)),
                ("terms", ArrayField(models.BigIntegerField())),
                ("frequencies", ArrayField(models.IntegerField())),
                ("source_weights", ArrayField(models.FloatField())),
            ],
        ),
        # The planner's statistics would keep all the terms of a version, together, after it is deleted.
        migrations.RunSQL(
            "ALTER TABLE memories_unfiledpostings ALTER COLUMN terms SET STATISTICS 0", migrations.RunSQL.noop
        ),
        # Ranking then reads the index alone.
        migrations.RunSQL(
            """ALTER TABLE memories_posting DROP CONSTRAINT memories_posting_pkey,
               ADD PRIMARY KEY (corpus, term, version_id) INCLUDE (frequency, length, source_weight, expires_at)""",
            migrations.RunSQL.noop,
        ),
    ]
