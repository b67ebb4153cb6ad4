from django.db import migrations

from memoryportal.routines import routines_beside


class Migration(migrations.Migration):
    dependencies = [("memories", "0003_reading")]
    operations = [routines_beside(__file__)]
