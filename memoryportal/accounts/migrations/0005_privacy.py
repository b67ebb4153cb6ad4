import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_learning"),
    ]

    operations = [
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("name", "Name"),
                            ("directory", "Directory"),
                            ("sign_in", "Sign In"),
                            ("former", "Former"),
                        ]
                    ),
                ),
                ("key", models.BinaryField(db_index=True)),
                ("scope", models.TextField(default="")),
            ],
        ),
        migrations.AddField(
            model_name="credential",
            name="reason",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.reason",
            ),
        ),
        migrations.AddField(
            model_name="credential",
            name="used_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="installation",
            name="last_backup_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="issuer",
            name="admits_anyone",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="issuer",
            name="domains",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="issuer",
            name="trusts_email",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="organisation",
            name="pruned_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="organisation",
            name="unused_days",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="email_unverified",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="person",
            name="held_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="holds",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="person",
            name="pending_email",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="person",
            name="same_as",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.person"
            ),
        ),
        migrations.AddField(
            model_name="person",
            name="scim_profile",
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name="credential",
            name="kind",
            field=models.TextField(
                choices=[
                    ("app", "App"),
                    ("scim", "Scim"),
                    ("metrics", "Metrics"),
                    ("mem0", "Mem0"),
                    ("user", "User"),
                    ("personal", "Personal"),
                    ("link", "Link"),
                    ("session", "Session"),
                    ("impersonation", "Impersonation"),
                    ("export", "Export"),
                    ("address", "Address"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="person",
            name="role",
            field=models.TextField(
                choices=[("member", "Member"), ("auditor", "Auditor"), ("support", "Support"), ("admin", "Admin")],
                default="member",
            ),
        ),
        migrations.AddIndex(
            model_name="person",
            index=models.Index(
                condition=models.Q(("held_since__isnull", False)), fields=["organisation"], name="held_people"
            ),
        ),
        migrations.AddField(
            model_name="identity",
            name="person",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="identities", to="accounts.person"
            ),
        ),
        migrations.AddConstraint(
            model_name="identity",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "former"), _negated=True), fields=("key",), name="one_person_an_identity"
            ),
        ),
        # An issuer that admitted everyone goes on doing so, unless it is one at which anyone can get an account.
        migrations.RunSQL(
            """UPDATE accounts_issuer SET admits_anyone = true WHERE url !~*
               '^https://(accounts[.]google[.]com|appleid[.]apple[.]com|gitlab[.]com|slack[.]com'
               '|login[.]salesforce[.]com|(www[.])?(facebook|linkedin|paypal)[.]com'
               '|login[.]microsoftonline[.]com/9188040d)'"""
        ),
    ]
