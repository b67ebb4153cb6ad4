from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_learning"),
        ("memories", "0006_source_words"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("external_id__isnull", False)), fields=["external_id"], name="versions_by_outer_id"
            ),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("more_external_ids", []), _negated=True),
                fields=["organisation"],
                name="with_more_outer_ids",
            ),
        ),
    ]
