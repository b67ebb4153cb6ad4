from django.db import migrations

from memoryportal.routines import routines_beside


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [routines_beside(__file__)]
