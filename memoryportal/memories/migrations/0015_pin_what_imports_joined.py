from django.db import migrations


class Migration(migrations.Migration):
    """An import could add the person's typing or correction to a version without pinning it."""

    dependencies = [("memories", "0014_rebuild_for_hebrew")]

    operations = [
        migrations.RunSQL(
            "UPDATE memories_version SET pinned = true WHERE NOT pinned AND id IN ("
            "SELECT version_id FROM memories_assertion "
            "WHERE import_id IS NOT NULL AND (typed OR act IN ('corrected', 'restored')))",
            migrations.RunSQL.noop,
        )
    ]
