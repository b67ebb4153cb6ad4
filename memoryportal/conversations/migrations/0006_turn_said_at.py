from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0005_imported_gaps")]

    operations = [
        migrations.RemoveIndex("turn", "turns_by_age"),
        migrations.AddField("turn", "said_at", models.DateTimeField(null=True)),
        # Unlike an UPDATE, this rewrites the table, so it leaves no dead copy of each turn's text.
        migrations.RunSQL(
            "ALTER TABLE conversations_turn ALTER said_at TYPE timestamptz USING least(at, received_at)",
            migrations.RunSQL.noop,
        ),
        migrations.AddIndex(
            "turn",
            models.Index(
                fields=["organisation", "said_at"], condition=models.Q(state="available"), name="turns_by_age"
            ),
        ),
    ]
