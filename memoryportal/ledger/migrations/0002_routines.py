from django.db import migrations

from memoryportal.routines import routines_beside


class Migration(migrations.Migration):
    dependencies = [("ledger", "0001_initial"), ("procrastinate", "0038_post_batch_defer_jobs")]
    operations = [routines_beside(__file__)]
