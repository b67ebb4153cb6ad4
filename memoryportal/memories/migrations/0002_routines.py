"""What Django's models cannot express: storage settings, and the routines in the .sql files beside this one."""

from django.db import migrations

from memoryportal.routines import routines_beside

# Without this, the planner's statistics would keep samples of these columns after their rows are deleted.
UNSAMPLED = {
    "memories_version": [
        "text",
        "data_json",
        "metadata",
        "key",
        "external_id",
        "more_external_ids",
        "source_id",
        "written_by",
        "namespace",
        "cited_conversation",
    ],
    "memories_vector": ["embedding"],
    "memories_evidence": ["cited_conversation"],
    "memories_retrieval": ["conversation_id"],
    "conversations_conversation": ["title", "external_id"],
    "conversations_turn": ["text", "speaker"],
    "accounts_person": ["subject", "name", "email", "password", "scim_user_name", "scim_external_id"],
    "accounts_reason": ["text", "ticket"],
    "operations_event": ["namespace"],
    "accounts_credential": ["name", "next_path"],
}


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0001_initial"),
        ("conversations", "0002_routines"),
        ("operations", "0002_routines"),
        ("audit", "0002_routines"),
    ]

    operations = [
        # Room on each page lets a recall update the counters in place, without touching the index.
        migrations.RunSQL("ALTER TABLE memories_record SET (fillfactor = 70)", migrations.RunSQL.noop),
        migrations.RunSQL("ALTER TABLE memories_corpus SET (fillfactor = 70)", migrations.RunSQL.noop),
        # Ranking then reads the index alone.
        migrations.RunSQL(
            """ALTER TABLE memories_posting DROP CONSTRAINT memories_posting_pkey,
               ADD PRIMARY KEY (corpus, term, version_id) INCLUDE (frequency, length, expires_at)""",
            migrations.RunSQL.noop,
        ),
        # An index on an expression has statistics of its own.
        migrations.RunSQL("ALTER INDEX one_person_an_address ALTER COLUMN 1 SET STATISTICS 0", migrations.RunSQL.noop),
        *(
            migrations.RunSQL(f'ALTER TABLE {table} ALTER COLUMN "{column}" SET STATISTICS 0', migrations.RunSQL.noop)
            for table, columns in UNSAMPLED.items()
            for column in columns
        ),
        routines_beside(__file__),
    ]
