from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memories", "0014_rebuild_for_hebrew")]

    operations = [
        migrations.AddField("assertion", "pinned_by_file", models.BooleanField(db_default=False, default=False)),
        migrations.RunSQL(
            [
                "UPDATE memories_assertion a SET pinned_by_file = true FROM memories_version v "
                "WHERE v.id = a.version_id AND v.import_id = a.import_id AND v.pinned AND NOT v.vouched",
                # An import could add the person's typing or correction to a version without pinning it.
                "UPDATE memories_version SET pinned = true WHERE NOT pinned AND id IN ("
                "SELECT version_id FROM memories_assertion "
                "WHERE import_id IS NOT NULL AND (typed OR act IN ('corrected', 'restored')))",
            ],
            migrations.RunSQL.noop,
        ),
    ]
