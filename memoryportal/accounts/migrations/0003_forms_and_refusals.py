from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_routines"),
    ]

    operations = [
        migrations.CreateModel(
            name="SentForm",
            fields=[
                ("page", models.BinaryField(primary_key=True, serialize=False)),
                ("request", models.BinaryField()),
                ("at", models.DateTimeField(db_index=True)),
                ("answer", models.BinaryField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="organisation",
            name="refuse",
            field=models.TextField(null=True),
        ),
    ]
