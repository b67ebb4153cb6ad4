import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.TextField(unique=True)),
                (
                    "way",
                    models.TextField(
                        choices=[
                            ("record", "Record"),
                            ("version", "Version"),
                            ("selection", "Selection"),
                            ("matches", "Matches"),
                            ("namespace", "Namespace"),
                            ("everything", "Everything"),
                            ("conversation", "Conversation"),
                            ("expiry", "Expiry"),
                            ("pruning", "Pruning"),
                            ("import", "Import"),
                            ("erasure", "Erasure"),
                        ]
                    ),
                ),
                ("requested_at", models.DateTimeField()),
                ("requested_by", models.TextField(null=True)),
                ("is_moderation", models.BooleanField(default=False)),
                ("primary_deleted", models.IntegerField()),
                ("versions_deleted", models.IntegerField()),
                ("turns_deleted", models.IntegerField()),
                ("conversations_deleted", models.IntegerField()),
                ("memories_kept", models.IntegerField(null=True)),
                (
                    "retained",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(
                            choices=[
                                ("source_conversation", "Source Conversation"),
                                ("memories", "Memories"),
                                ("same_wording", "Same Wording"),
                                ("relearn_guard", "Relearn Guard"),
                                ("subject_fingerprint", "Subject Fingerprint"),
                                ("operational_history", "Operational History"),
                                ("rows_without_id", "Rows Without Id"),
                                ("database_files", "Database Files"),
                                ("write_ahead_log", "Write Ahead Log"),
                                ("backups", "Backups"),
                            ]
                        ),
                        size=None,
                    ),
                ),
                ("had_shared", models.BooleanField()),
                ("record_ids", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("external_ids", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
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
            ],
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="DeletedVersion",
            fields=[
                ("public_id", models.TextField(primary_key=True, serialize=False)),
                ("surviving_record", models.BigIntegerField(null=True)),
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
                    "receipt",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="deleted_versions",
                        to="deletion.receipt",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Stage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("store", models.TextField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("search_index", "Search Index"),
                            ("vector_index", "Vector Index"),
                            ("database_files", "Database Files"),
                            ("retention", "Retention"),
                            ("webhook", "Webhook"),
                            ("redis", "Redis"),
                            ("postgres", "Postgres"),
                        ]
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("purged", "Purged"),
                            ("aged_out_by", "Aged Out By"),
                            ("failed", "Failed"),
                        ]
                    ),
                ),
                (
                    "basis",
                    models.TextField(
                        choices=[
                            ("verified", "Verified"),
                            ("acknowledged", "Acknowledged"),
                            ("rewritten", "Rewritten"),
                            ("declared", "Declared"),
                        ],
                        null=True,
                    ),
                ),
                ("date", models.DateField(null=True)),
                ("removed", models.IntegerField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("job_id", models.TextField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.IntegerField(default=0)),
                ("error", models.TextField(null=True)),
                (
                    "calls_accepted",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                (
                    "calls_purged",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                (
                    "receipt",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="stages",
                        to="deletion.receipt",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Store",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("search_index", "Search Index"),
                            ("vector_index", "Vector Index"),
                            ("database_files", "Database Files"),
                            ("retention", "Retention"),
                            ("webhook", "Webhook"),
                            ("redis", "Redis"),
                            ("postgres", "Postgres"),
                        ]
                    ),
                ),
                ("retention_days", models.IntegerField(null=True)),
                ("address", models.TextField(default="")),
                ("options", models.JSONField(default=dict)),
                (
                    "organisation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="accounts.organisation"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["person", "requested_at"], name="receipts_by_person"),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(
                condition=models.Q(("is_moderation", True)), fields=["organisation"], name="moderation_receipts"
            ),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(
                condition=models.Q(("way", "erasure")), fields=["organisation"], name="erasure_receipts"
            ),
        ),
        migrations.AddIndex(
            model_name="stage",
            index=models.Index(
                condition=models.Q(("status__in", ["queued", "failed"])), fields=["status", "kind"], name="unfinished"
            ),
        ),
        migrations.AddConstraint(
            model_name="stage",
            constraint=models.UniqueConstraint(fields=("job_id",), name="one_stage_a_job"),
        ),
        migrations.AddConstraint(
            model_name="store",
            constraint=models.UniqueConstraint(fields=("organisation", "name"), name="one_store_a_name"),
        ),
    ]
