from django.db import migrations

from memoryportal.routines import routines_beside


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0002_storage"),
        ("conversations", "0002_routines"),
        ("operations", "0002_routines"),
        ("audit", "0002_routines"),
    ]
    operations = [routines_beside(__file__)]
