from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memories", "0013_times_of_repeats")]

    operations = [
        migrations.RunSQL(
            [
                "DELETE FROM memories_indexrebuild",
                "INSERT INTO memories_indexrebuild (through, last) "
                "SELECT min(id) - 1, max(id) FROM memories_version HAVING count(*) > 0",
            ],
            migrations.RunSQL.noop,
        )
    ]
