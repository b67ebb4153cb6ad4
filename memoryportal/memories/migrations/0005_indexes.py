from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_forms_and_refusals"),
        ("memories", "0004_first_assertions"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="version",
            name="own_list",
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("is_current", True)),
                fields=["person", "listed_at", "public_id"],
                include=("namespace", "derivation", "scope", "expires_at", "confirmed_at", "id", "last_number"),
                name="own_list",
            ),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(condition=models.Q(("is_current", False)), fields=["person"], name="earlier_versions"),
        ),
    ]
