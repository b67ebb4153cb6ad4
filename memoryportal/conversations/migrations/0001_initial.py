import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.TextField()),
                ("title", models.TextField(null=True)),
                ("title_cleared", models.BooleanField(default=False)),
                ("last_turn_at", models.DateTimeField()),
                ("import_id", models.TextField(null=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                ("receipt_id", models.TextField(null=True)),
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
            name="Turn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                (
                    "state",
                    models.TextField(
                        choices=[("available", "Available"), ("deleted", "Deleted"), ("expired", "Expired")],
                        default="available",
                    ),
                ),
                (
                    "role",
                    models.TextField(
                        choices=[("user", "User"), ("assistant", "Assistant"), ("tool", "Tool"), ("other", "Other")],
                        null=True,
                    ),
                ),
                ("speaker", models.TextField(null=True)),
                ("text", models.TextField(null=True)),
                ("reported", models.BooleanField(default=False)),
                ("at", models.DateTimeField(null=True)),
                ("received_at", models.DateTimeField()),
                ("import_id", models.TextField(null=True)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="turns",
                        to="conversations.conversation",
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
            ],
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(fields=("person", "external_id"), name="one_conversation_an_id"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                models.F("organisation"),
                django.db.models.functions.comparison.Least("at", "received_at"),
                condition=models.Q(("state", "available")),
                name="turns_by_age",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(fields=("conversation", "number"), name="one_turn_a_number"),
        ),
    ]
