"""Routines live in each package's `sql` folder, so those that migrations made give way to them."""

from django.db import migrations

FUNCTIONS = """
    accounts_is_live accounts_find_credential audit_refuse_change audit_log conversations_quote deletion_issue_receipt
    deletion_carry_out deletion_delete_own_record enqueue_job ledger_append memories_show memories_more_evidence
    memories_list memories_count memories_rank memories_count_use memories_retrieve memories_recall memories_claim
    memories_keep_answer memories_start_record memories_add_to_totals memories_unindex memories_remove
    memories_turn_fingerprint memories_raise_guards operations_record
""".split()  # noqa: SIM905


class Migration(migrations.Migration):
    dependencies = [
        (app, "0002_routines")
        for app in ("accounts", "audit", "conversations", "deletion", "ledger", "memories", "operations")
    ]

    operations = [
        migrations.RunSQL(
            [f"DROP FUNCTION IF EXISTS {', '.join(FUNCTIONS)} CASCADE", "DROP TYPE IF EXISTS memories_shown"],
            migrations.RunSQL.noop,
        )
    ]
