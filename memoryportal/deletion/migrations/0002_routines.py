from django.db import migrations

from memoryportal.routines import routines_beside


class Migration(migrations.Migration):
    dependencies = [("deletion", "0001_initial"), ("memories", "0002_routines"), ("ledger", "0002_routines")]
    operations = [routines_beside(__file__)]
