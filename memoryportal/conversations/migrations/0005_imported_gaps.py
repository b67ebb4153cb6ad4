"""Release 0.1.0 did not tell a gap in a file from a turn that was removed here.

Only in a conversation that has lost no turn here is it known to be a gap.
"""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0004_learning")]

    operations = [
        migrations.AddField("turn", "arrived_removed", models.BooleanField(db_default=False, default=False)),
        migrations.RunSQL(
            "UPDATE conversations_turn turn SET arrived_removed = true FROM conversations_conversation c "
            "WHERE c.id = turn.conversation_id AND NOT c.title_cleared "
            "AND turn.import_id IS NOT NULL AND turn.state <> 'available'",
            migrations.RunSQL.noop,
        ),
    ]
