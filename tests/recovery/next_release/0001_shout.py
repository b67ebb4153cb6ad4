from django.db import migrations


class Migration(migrations.Migration):
    """Older rows do not fit the table that it leaves, and it fills its column only from rows that are there."""

    dependencies = [("memories", "__latest__"), ("db", "__latest__")]

    operations = [
        migrations.RunSQL(
            [
                "ALTER TABLE memories_version ADD shouted text",
                "ALTER TABLE memories_version ALTER shouted TYPE text USING upper(text), ALTER shouted SET NOT NULL",
            ],
            "ALTER TABLE memories_version DROP IF EXISTS shouted",
        )
    ]
