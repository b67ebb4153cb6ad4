"""What was deleted here no longer names the import that brought it, so that undoing the import leaves its tombstone.

Release 0.1.0 did not tell such a turn from a gap in the file, so in a conversation that has lost any turn, all stay.
"""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("conversations", "0004_learning")]

    operations = [
        migrations.RunSQL(
            [
                "UPDATE conversations_turn turn SET import_id = NULL FROM conversations_conversation c "
                "WHERE c.id = turn.conversation_id AND c.title_cleared "
                "AND turn.import_id IS NOT NULL AND turn.state = 'deleted'",
                "UPDATE conversations_conversation SET import_id = NULL "
                "WHERE import_id IS NOT NULL AND deleted_at IS NOT NULL AND (receipt_id IS NOT NULL OR title_cleared)",
            ],
            migrations.RunSQL.noop,
        )
    ]
