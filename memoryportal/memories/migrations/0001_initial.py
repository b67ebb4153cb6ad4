import datetime

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Corpus",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("documents", models.BigIntegerField()),
                ("length", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "corpus", "term", "version_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("corpus", models.BigIntegerField()),
                ("term", models.BigIntegerField()),
                ("version_id", models.BigIntegerField(db_index=True)),
                ("frequency", models.IntegerField()),
                ("length", models.IntegerField()),
                ("expires_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Vector",
            fields=[
                ("version_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("corpus", models.BigIntegerField(db_index=True)),
                ("model", models.TextField()),
                ("size", models.IntegerField()),
                ("embedding", django.contrib.postgres.fields.ArrayField(base_field=models.FloatField(), size=None)),
                ("expires_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="VectorSweep",
            fields=[
                ("model", models.TextField(primary_key=True, serialize=False)),
                ("started_at", models.DateTimeField()),
                ("through", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.TextField()),
                ("use_count", models.BigIntegerField(default=0)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("counted_since", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("investigated_until", models.DateTimeField(null=True)),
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
            options={
                "abstract": False,
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Investigation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("opened_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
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
                    "reason",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.reason",
                    ),
                ),
                (
                    "record",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="memories.record"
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
            name="Retrieval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("rank", models.IntegerField()),
                ("request_id", models.TextField(null=True)),
                ("conversation_id", models.TextField(null=True)),
                ("turn", models.IntegerField(null=True)),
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
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="memories.record"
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
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cited_conversation", models.TextField(null=True)),
                ("cited_turn", models.IntegerField(null=True)),
                ("quote_start", models.IntegerField(null=True)),
                ("quote_end", models.IntegerField(null=True)),
                ("public_id", models.TextField(db_collation="C")),
                ("is_current", models.BooleanField()),
                ("text", models.TextField()),
                ("wording", models.BinaryField()),
                ("data_json", models.TextField(null=True)),
                ("metadata", models.JSONField(default=dict)),
                ("scope", models.TextField(choices=[("user", "User"), ("org", "Org")])),
                ("namespace", models.TextField()),
                ("key", models.TextField(null=True)),
                ("external_id", models.TextField(null=True)),
                (
                    "more_external_ids",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                (
                    "derivation",
                    models.TextField(choices=[("stated", "Stated"), ("inferred", "Inferred"), ("unknown", "Unknown")]),
                ),
                ("channel", models.TextField(choices=[("api", "Api"), ("portal", "Portal"), ("import", "Import")])),
                (
                    "change",
                    models.TextField(
                        choices=[("written", "Written"), ("corrected", "Corrected"), ("restored", "Restored")],
                        default="written",
                    ),
                ),
                ("written_by", models.TextField(null=True)),
                ("source_type", models.TextField(null=True)),
                ("source_id", models.TextField(null=True)),
                ("import_id", models.TextField(null=True)),
                ("written_at", models.DateTimeField(null=True)),
                ("event_time", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("confirmed_at", models.DateTimeField(null=True)),
                ("pinned", models.BooleanField(default=False)),
                (
                    "listed_at",
                    models.GeneratedField(
                        db_persist=True,
                        expression=django.db.models.functions.comparison.Coalesce(
                            "written_at",
                            models.Value(datetime.datetime(1800, 1, 1, 0, 0, tzinfo=datetime.UTC)),
                        ),
                        output_field=models.DateTimeField(),
                    ),
                ),
                (
                    "listed_day",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Func(
                            django.db.models.functions.comparison.Coalesce(
                                "written_at",
                                models.Value(datetime.datetime(1800, 1, 1, 0, 0, tzinfo=datetime.UTC)),
                            ),
                            template="date_trunc('day', %(expressions)s AT TIME ZONE 'UTC') AT TIME ZONE 'UTC'",
                        ),
                        output_field=models.DateTimeField(),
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
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="versions", to="memories.record"
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.version",
                    ),
                ),
            ],
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cited_conversation", models.TextField(null=True)),
                ("cited_turn", models.IntegerField(null=True)),
                ("quote_start", models.IntegerField(null=True)),
                ("quote_end", models.IntegerField(null=True)),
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
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="more_evidence",
                        to="memories.version",
                    ),
                ),
            ],
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Guard",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.BinaryField()),
                ("since", models.DateTimeField()),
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
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("person", "fingerprint"), name="one_guard_a_fingerprint")
                ],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                ("fingerprint", models.BinaryField(primary_key=True, serialize=False)),
                ("body", models.BinaryField()),
                ("namespace", models.BinaryField()),
                ("request_id", models.TextField()),
                ("answer", models.JSONField()),
                ("at", models.DateTimeField()),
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
            options={
                "indexes": [
                    models.Index(fields=["person", "namespace"], name="keys_by_namespace"),
                    models.Index(fields=["at"], name="keys_by_age"),
                ],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("is_current", True)),
                fields=["person", "listed_at", "public_id"],
                include=("namespace", "derivation", "scope", "expires_at"),
                name="own_list",
            ),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("is_current", True), ("scope", "org")),
                fields=["organisation", "listed_day", "public_id"],
                include=("person", "expires_at"),
                name="shared_list",
            ),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(fields=["wording"], name="versions_by_wording"),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(fields=["person", "cited_conversation"], name="versions_by_conversation"),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("replaces__isnull", False)), fields=["replaces"], name="versions_by_predecessor"
            ),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("import_id__isnull", False)), fields=["import_id"], name="versions_by_import"
            ),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False), ("is_current", True)),
                fields=["expires_at"],
                name="expiring",
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("public_id",), name="one_version_an_id"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True)), fields=("record",), name="one_current_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True), ("key__isnull", False)),
                fields=("person", "scope", "namespace", "key"),
                name="one_record_a_key",
            ),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(fields=["person", "cited_conversation"], name="evidence_by_conversation"),
        ),
    ]
