import django.contrib.postgres.fields
from django.db import migrations, models

import memoryportal.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0009_more_spellings"),
    ]

    operations = [
        migrations.CreateModel(
            name="VectorSum",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "corpus", "model", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("corpus", models.BigIntegerField()),
                ("model", models.TextField()),
                ("vectors", models.IntegerField()),
                (
                    "sum",
                    django.contrib.postgres.fields.ArrayField(base_field=memoryportal.db.fields.RealField(), size=None),
                ),
            ],
        ),
    ]
