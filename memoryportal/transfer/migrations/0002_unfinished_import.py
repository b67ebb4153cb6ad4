import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_routines"),
        ("transfer", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="UnfinishedImport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("files", models.BinaryField()),
                ("import_id", models.TextField()),
                (
                    "organisation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="accounts.organisation"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("organisation", "files"), name="one_unfinished_import_a_file")
                ],
            },
        ),
    ]
