"""Gives each version of release 0.1.0 its assertions. What that release did not record stays unknown."""

from pathlib import Path

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memories", "0003_assertions")]

    operations = [migrations.RunSQL([Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")])]
