import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memories", "0002_routines"), ("db", "0001_drop_released_routines")]

    operations = [
        migrations.CreateModel(
            name="Assertion",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "version", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "organisation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.organisation",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.person",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="assertions",
                        to="memories.version",
                    ),
                ),
                ("number", models.IntegerField()),
                (
                    "derivation",
                    models.TextField(choices=[("stated", "Stated"), ("inferred", "Inferred"), ("unknown", "Unknown")]),
                ),
                ("channel", models.TextField(choices=[("api", "Api"), ("portal", "Portal"), ("import", "Import")])),
                (
                    "act",
                    models.TextField(
                        choices=[
                            ("written", "Written"),
                            ("corrected", "Corrected"),
                            ("restored", "Restored"),
                            ("also_cited", "Also Cited"),
                            ("kept", "Kept"),
                        ]
                    ),
                ),
                ("typed", models.BooleanField()),
                ("written_by", models.TextField(null=True)),
                ("source_type", models.TextField(null=True)),
                ("source_id", models.TextField(null=True)),
                ("written_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("import_id", models.TextField(null=True)),
                ("external_id", models.TextField(null=True)),
            ],
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="evidence",
            name="evidence_by_conversation",
        ),
        migrations.RemoveIndex(
            model_name="version",
            name="versions_by_conversation",
        ),
        migrations.AddField(
            model_name="evidence",
            name="assertion_number",
            field=models.IntegerField(default=1),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="evidence",
            name="is_first",
            field=models.BooleanField(default=True),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="version",
            name="act",
            field=models.TextField(
                choices=[
                    ("written", "Written"),
                    ("corrected", "Corrected"),
                    ("restored", "Restored"),
                    ("also_cited", "Also Cited"),
                    ("kept", "Kept"),
                ],
                db_default="written",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="asserted_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="assertion_count",
            field=models.IntegerField(db_default=1),
        ),
        migrations.AddField(
            model_name="version",
            name="cites_own_words",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="version",
            name="last_number",
            field=models.IntegerField(db_default=1),
        ),
        migrations.AddField(
            model_name="version",
            name="lead_number",
            field=models.IntegerField(db_default=1),
        ),
        migrations.AddField(
            model_name="version",
            name="source_count",
            field=models.IntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="version",
            name="typed",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="version",
            name="vouched",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AlterField(
            model_name="evidence",
            name="version",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="citations",
                to="memories.version",
            ),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(fields=["version", "assertion_number"], name="evidence_by_assertion"),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(
                condition=models.Q(("is_first", True)), fields=["version", "id"], name="sources_in_order"
            ),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(
                condition=models.Q(("is_first", True)),
                fields=["person", "cited_conversation", "cited_turn"],
                name="sources_by_place",
            ),
        ),
        migrations.AddIndex(
            model_name="assertion",
            index=models.Index(
                condition=models.Q(("import_id__isnull", False)),
                fields=["import_id", "person"],
                name="assertions_by_import",
            ),
        ),
        # Without this, the planner's statistics would keep samples of these columns after their rows are deleted.
        migrations.RunSQL(
            [
                "ALTER TABLE memories_assertion ALTER written_by SET STATISTICS 0, ALTER source_id SET STATISTICS 0",
            ],
            migrations.RunSQL.noop,
        ),
    ]
