import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models

import memoryportal.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.TextField()),
                ("key_check", models.BinaryField()),
                ("backed_up", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Organisation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.TextField(unique=True)),
                ("name", models.TextField()),
                ("consent_default", models.TextField(default="ask")),
                ("storage", models.TextField(default="active")),
                ("sharing", models.TextField(default="on")),
                ("provenance_since", models.DateField(null=True)),
                ("conversation_days", models.IntegerField(null=True)),
                ("conversation_url", models.TextField(null=True)),
                ("sign_in_url", models.TextField(null=True)),
                ("data_request_url", models.TextField(null=True)),
                ("evidence_url", models.TextField(null=True)),
                ("alert_webhook", models.TextField(null=True)),
                ("alert_email", models.TextField(null=True)),
                ("signing_secret", models.TextField(default=memoryportal.ids.new_secret)),
                ("oidc_subject_claim", models.TextField(default="sub")),
                ("scim_subject_attribute", models.TextField(default="userName")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.TextField(unique=True)),
                ("subject", models.TextField(null=True)),
                ("subject_key", models.BinaryField()),
                ("name", models.TextField(default="")),
                ("email", models.TextField(default="")),
                ("email_signs_in", models.BooleanField(default=False)),
                ("password", models.TextField(default="")),
                ("time_zone", models.TextField(default="")),
                ("scim_user_name", models.TextField(default="")),
                ("scim_external_id", models.TextField(default="")),
                ("scim_deleted", models.BooleanField(default=False)),
                (
                    "role",
                    models.TextField(
                        choices=[("member", "Member"), ("support", "Support"), ("admin", "Admin")], default="member"
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[("active", "Active"), ("deactivated", "Deactivated"), ("erased", "Erased")],
                        default="active",
                    ),
                ),
                (
                    "consent",
                    models.TextField(
                        choices=[("undecided", "Undecided"), ("granted", "Granted"), ("withdrawn", "Withdrawn")],
                        default="undecided",
                    ),
                ),
                ("withdrawn_in_portal", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "organisation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="accounts.organisation"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignInAttempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("target", models.BinaryField(db_index=True)),
                ("origin", models.BinaryField(db_index=True)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Issuer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.TextField(unique=True)),
                ("client_id", models.TextField()),
                ("client_secret", models.TextField()),
                (
                    "organisation",
                    models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, to="accounts.organisation"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reason",
            fields=[
                ("public_id", models.TextField(primary_key=True, serialize=False)),
                ("text", models.TextField()),
                ("ticket", models.TextField()),
                (
                    "subject",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.person"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ConsentDecision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.TextField(
                        choices=[("undecided", "Undecided"), ("granted", "Granted"), ("withdrawn", "Withdrawn")]
                    ),
                ),
                ("at", models.DateTimeField()),
                ("actor", models.TextField(null=True)),
                ("via", models.TextField()),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="consent_decisions",
                        to="accounts.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StorageConnection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.TextField(unique=True)),
                ("name", models.TextField()),
                ("location", models.TextField()),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "organisation",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="accounts.organisation"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Impersonation",
            fields=[
                (
                    "reason",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to="accounts.reason",
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "actor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.person"
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.person"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.TextField(unique=True)),
                ("digest", models.BinaryField(unique=True)),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("app", "App"),
                            ("scim", "Scim"),
                            ("metrics", "Metrics"),
                            ("user", "User"),
                            ("personal", "Personal"),
                            ("link", "Link"),
                            ("session", "Session"),
                            ("impersonation", "Impersonation"),
                            ("export", "Export"),
                        ]
                    ),
                ),
                ("name", models.TextField()),
                (
                    "makers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("carries_role", models.BooleanField(default=False)),
                ("may_erase", models.BooleanField(default=False)),
                ("next_path", models.TextField(default="/")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "organisation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="accounts.organisation"
                    ),
                ),
                (
                    "granted_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.person",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="accounts.person"),
                ),
                (
                    "impersonation",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="accounts.impersonation",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="person",
            index=models.Index(
                condition=models.Q(("status", "erased"), ("subject__isnull", False)),
                fields=["status"],
                name="erased_but_named",
            ),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.UniqueConstraint(fields=("organisation", "subject_key"), name="one_person_a_subject"),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Upper("email"),
                models.F("organisation"),
                condition=models.Q(("email_signs_in", True)),
                name="one_person_an_address",
            ),
        ),
        migrations.AddConstraint(
            model_name="credential",
            constraint=models.UniqueConstraint(
                condition=models.Q(("person", None), ("revoked_at", None)),
                fields=("organisation", "name"),
                name="one_live_key_a_name",
            ),
        ),
    ]
