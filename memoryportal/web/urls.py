from django.urls import path

from memoryportal.web import account, conversations, deleting, health, receipts, records, sign_in, statement

urlpatterns = [
    path("", statement.statement, name="statement"),
    path("shared", statement.shared, name="shared"),
    path("memories/add", statement.add, name="add"),
    path("memories/delete-selected", deleting.selected, name="delete-selected"),
    path("memories/delete-matching", deleting.matching, name="delete-matching"),
    path("memories/delete-everything", deleting.everything, name="delete-everything"),
    path("memories/<id>", records.record, name="record"),
    path("memories/<id>/correct", records.correct, name="correct"),
    path("memories/<id>/confirm", records.confirm, name="confirm"),
    path("memories/<id>/restore", records.restore, name="restore"),
    path("memories/<id>/delete", records.delete, name="delete"),
    path("memories/<id>/delete-version", deleting.version, name="delete-version"),
    path("conversations", conversations.conversations, name="conversations"),
    path("conversations/<id>", conversations.conversation, name="conversation"),
    path("conversations/<id>/delete", deleting.conversation, name="delete-conversation"),
    path("receipts", receipts.receipts, name="receipts"),
    path("receipts/<id>", receipts.receipt, name="receipt"),
    path("receipts/<id>/retry", receipts.retry, name="retry"),
    path("who-looked", account.who_looked, name="who-looked"),
    path("settings", account.settings, name="settings"),
    path("settings/consent", account.consent, name="consent"),
    path("settings/guards/clear", account.clear_all_guards, name="clear-guards"),
    path("settings/tokens", account.create_token, name="create-token"),
    path("settings/tokens/<id>/revoke", account.revoke_token, name="revoke-token"),
    path("sign-in/<secret>", sign_in.link, name="sign-in-link"),
    path("sign-out", sign_in.sign_out, name="sign-out"),
    path("signed-out", sign_in.signed_out, name="signed-out"),
    path("healthz", health.healthz, name="healthz"),
]
