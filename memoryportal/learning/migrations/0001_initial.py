import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0004_learning"),
    ]

    operations = [
        migrations.CreateModel(
            name="Learning",
            fields=[
                ("public_id", models.TextField(primary_key=True, serialize=False)),
                ("conversation_id", models.TextField()),
                ("turns", django.contrib.postgres.fields.ArrayField(base_field=models.IntegerField(), size=None)),
                ("namespace", models.TextField()),
                ("via", models.TextField()),
                ("options", models.JSONField(default=dict)),
                (
                    "status",
                    models.TextField(
                        choices=[("queued", "Queued"), ("done", "Done"), ("failed", "Failed")], default="queued"
                    ),
                ),
                ("written", models.JSONField(default=list)),
                ("rejected", models.JSONField(default=dict)),
                ("processor", models.TextField(null=True)),
                ("was_sent", models.BooleanField(default=False)),
                ("error", models.TextField(null=True)),
                ("attempts", models.IntegerField(default=0)),
                ("created_at", models.DateTimeField(db_index=True)),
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
                "indexes": [models.Index(fields=["person", "conversation_id"], name="learnings_by_conversation")],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
    ]
