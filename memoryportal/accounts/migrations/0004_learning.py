import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_forms_and_refusals"),
    ]

    operations = [
        migrations.AddField(
            model_name="consentdecision",
            name="processors",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="person",
            name="processors",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="person",
            name="processors_refused",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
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
                ]
            ),
        ),
        migrations.CreateModel(
            name="LanguageModel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.TextField()),
                ("name", models.TextField()),
                ("key", models.TextField(default="")),
                ("processor", models.TextField(null=True)),
                ("retention_days", models.IntegerField(null=True)),
                (
                    "organisation",
                    models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, to="accounts.organisation"),
                ),
            ],
        ),
    ]
