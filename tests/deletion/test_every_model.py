"""What each kind of deletion does to each model. A model that is missing from the table fails the test."""

from datetime import timedelta
from io import BytesIO

import pytest
from django.utils import timezone

from memoryportal.accounts.models import Organisation, Person, Personal
from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.principal import Principal
from memoryportal.db.calls import call_sql, run_sql
from memoryportal.deletion.ageing import expire_records, expire_turns, prune, unused_legacy
from memoryportal.deletion.models import Exposure
from memoryportal.deletion.stores import add_retention
from memoryportal.learning.models import Learning
from memoryportal.memories.models import Version
from memoryportal.memories.search_index import document_of
from memoryportal.recovery.archive import our_models
from memoryportal.review.check_up import next_question
from memoryportal.review.models import CheckUp
from memoryportal.transfer.uploads import start_upload
from tests.clients import file_postings, ok, tables_containing

WAYS = "record version turns selection namespace everything with-chats chat chat-and-all expiry chat-expiry pruning"
WAYS += " erasure one-turn import"
# For each way, in that order:  - rows go   + rows are added   ~ rows are blanked or changed   . untouched
TABLE = {
    "memories.Record":            "- . - - - - - . - - . - - . -",
    "memories.Version":           "- ~ - - - - - . - - . - - . -",
    "memories.Assertion":         "- - - - - - - . - - . - - . -",
    "memories.Evidence":          "- - - - - - - . - - . . - . .",
    "memories.Posting":           ". . . . . - - . . . . - - . -",
    "memories.UnfiledPostings":   "- . - - - - - ~ - - ~ . - ~ .",
    "memories.Corpus":            "~ . ~ ~ ~ ~ ~ . ~ ~ . ~ ~ . ~",
    "memories.Guard":             "+ + + + . + + . + . . . - . .",
    "conversations.Conversation": ". . ~ . . . ~ ~ ~ . ~ . - ~ .",
    "conversations.Turn":         ". . ~ . . . ~ ~ ~ . ~ . - ~ .",
    "deletion.Receipt":           "+ + + + + + + + + + + + ~ + +",
    "deletion.Stage":             "+ + + + + + + + + + + + + + +",
    "deletion.DeletedVersion":    "+ + + + + + + . + + . + + . +",
    "deletion.Store":             ". . . . . . . . . . . . . . .",
    "transfer.ImportedRow":       ". . . . . . . . . . . . - . -",
    "ledger.Entry":               "+ + + + + + + + + + + + + + +",
    "ledger.Segment":             ". . . . . . . . . . . . . . .",
    "audit.AccessEntry":          "+ + + + + + + + + + + + + + +",
    "operations.Event":           "+ + + + + + + + + . . . ~ + +",
    "accounts.Installation":      ". . . . . . . . . . . . . . .",
    "accounts.Organisation":      ". . . . . . . . . . . . . . .",
    "accounts.Person":            ". . . . . . . . . . . . ~ . .",
    "accounts.ConsentDecision":   ". . . . . . . . . . . . . . .",
    "accounts.Credential":        ". . . . . . . . . . . . - . .",
    "accounts.Issuer":            ". . . . . . . . . . . . . . .",
    "accounts.SignInAttempt":     ". . . . . . . . . . . . . . .",
    "accounts.Reason":            ". . . . . . . . . . . . ~ . .",
    "accounts.Impersonation":     ". . . . . . . . . . . . ~ . .",
    "memories.Investigation":     "- . - - - - - . - - . . - . .",
    "memories.Retrieval":         "- . - - - - - . - - . . - . .",
    "departures.Case":            ". . . . . . . . . . . . + . .",
    "audit.Seal":                 ". . . . . . . . . . . . . . .",
    "memories.IdempotencyKey":    ". . . . - . . . . . . . - . .",
    "operations.PriceList":       ". . . . . . . . . . . . . . .",
    "operations.DailyTotal":      ". . . . . . . . . . . . . . .",
    "operations.FailedCredentials": ". . . . . . . . . . . . . . .",
    "alerts.Anomaly":             ". . . . . . . . . . . . . . .",
    "alerts.Delivery":            ". . . . . . . . . . . . . . .",
    "accounts.StorageConnection": ". . . . . . . . . . . . . . .",
    "memories.Vector":            "- . - - - - - . - - . - - . -",
    "memories.VectorSum":         "- . - - - - - . - - . - - . -",
    "memories.VectorSweep":       ". . . . . . . . . . . . . . .",
    "memories.IndexRebuild":      ". . . . . . . . . . . . . . .",
    "accounts.LanguageModel":     ". . . . . . . . . . . . . . .",
    "deletion.Exposure":          ". . . . . . . . . . . . - . .",
    "learning.Learning":          ". . . . . . . . . . . . - . .",
    "transfer.Upload":            ". . . . . - - . . . . . - . .",
    "transfer.UnfinishedImport":  ". . . . . . . . . . . . . . .",
    "accounts.SentForm":          ". . . . . . . . . . . . . . .",
    "accounts.Identity":          ". . . . . . . . . . . . . . .",
    "review.FlagCounts":          ". . . . . . . . . . . . . . .",
    "review.Tally":               ". . . . . - - . . . . . - . .",
    "review.CheckUp":             ". . . . . - - . . . . . - . .",
}  # fmt: skip
# Words in the earlier version, the current version, the turns, and the imported record, that must then be nowhere.
GONE = {
    "version": ["Earlierword"],
    "turns": ["Earlierword", "Currentword", "Turnword"],
    "everything": ["Earlierword", "Currentword", "Legacyword"],
    "with-chats": ["Earlierword", "Currentword", "Legacyword", "Turnword"],
    "chat": ["Turnword"],
    "chat-and-all": ["Earlierword", "Currentword", "Turnword"],
    "chat-expiry": ["Turnword"],
    "pruning": ["Legacyword"],
    "import": ["Legacyword"],
    "one-turn": ["Turnword"],
    "erasure": ["Earlierword", "Currentword", "Legacyword", "Turnword"],
}
WORDS = ["Earlierword", "Currentword", "Turnword", "Legacyword", "Colleagueword"]


A_VECTOR = "INSERT INTO memories_vector (version_id, corpus, model, size, embedding) VALUES (%s, %s, 'm', 1, '{1}')"


def snapshot(of=None):
    tables = {
        model._meta.label: model._base_manager.filter(person=of) if of else model._base_manager
        for model in our_models()
        if not of or issubclass(model, Personal)
    }
    return {label: {repr(row) for row in rows.values_list().order_by()} for label, rows in tables.items()}


def any_row_of(model, known):
    values = {"BinaryField": b"", "DateTimeField": timezone.now(), "DateField": timezone.now(), "ArrayField": []}
    needed = [
        each for each in model._meta.concrete_fields if not (each.null or each.has_default() or each.auto_created)
    ]

    def value_of(field):
        if other := field.related_model:
            return known.get(other) or other._base_manager.first() or any_row_of(other, known)
        return values.get(field.get_internal_type(), 1)

    return model._base_manager.create(**{field.name: value_of(field) for field in needed})


def effect(before, after):
    if before == after:
        return "."
    return "+" if before < after else "-" if after < before else "~"


def test_the_table_holds_every_model(db):
    assert set(TABLE) == set(snapshot())


@pytest.mark.parametrize("way", WAYS.split())
def test_what_a_deletion_does(hers, his, odile, bram, pellam, admin, api, load, way):
    add_retention(pellam, "backups", days=30)
    change_settings(pellam, {"conversation_days": "1"})
    imported = load([{"person": "odile", "text": "Legacyword"}])
    file_postings(hers)
    his.write("Colleagueword", namespace="n")
    turns = [hers.say("a", number, "Turnword", title="Turnword", speaker="Turnword") for number in (1, 2)]
    later = timezone.now() + timedelta(days=200)
    fields = {"key": "k", "namespace": "n", "evidence": turns, "expires_at": later.isoformat()}
    earlier, current = (hers.write(word, data=word, metadata={"a": word}, **fields) for word in WORDS[:2])
    hers.delete(hers.write("Guarded."))
    staff = api(admin)
    ok(staff.impersonate("odile").post(f"/memory/{current['id']}/investigate", {"reason": "A ticket"}), 201)
    ok(hers.post("/recall", {"cue": "Currentword", "namespace": "n"}, headers={"Idempotency-Key": "k"}))
    start_upload(Principal.operator(odile), [BytesIO(b"Pending")], is_list=True)
    run_sql("CREATE EXTENSION IF NOT EXISTS vector")
    for document in map(document_of, Version.objects.for_housekeeping().filter(is_current=True)):
        run_sql(A_VECTOR, [document.version_key, document.corpus])
        call_sql("memories_sum_vectors", [document.corpus])
    next_question(Principal.operator(odile))
    CheckUp.objects.of(odile).get_or_create(organisation=pellam, person=odile)
    for model in (Learning, Exposure):
        any_row_of(model, {Organisation: pellam, Person: odile})
    for model in our_models():
        if not model._base_manager.exists():
            any_row_of(model, {Organisation: pellam, Person: admin})
    assert all(map(tables_containing, WORDS))
    before, his_before = snapshot(), snapshot(of=bram)
    assert all(before.values()), "A model with no rows would be untouched whatever the deletion did."

    {
        "record": lambda: hers.delete(current),
        "version": lambda: hers.delete(earlier, only_this_version=True),
        "turns": lambda: hers.delete(current, evidence="delete"),
        "selection": lambda: ok(hers.post("/memory/delete", {"ids": [current["id"]]})),
        "namespace": lambda: ok(hers.post("/memory/delete", {"namespace": "n"})),
        "everything": lambda: ok(hers.post("/memory/delete", {"all": True})),
        "with-chats": lambda: ok(hers.post("/memory/delete", {"all": True, "conversations": "delete"})),
        "chat": lambda: ok(hers.post("/conversations/a/delete")),
        "chat-and-all": lambda: ok(hers.post("/conversations/a/delete", {"memories": "delete"})),
        "one-turn": lambda: ok(hers.post("/conversations/a/turns/delete", {"turns": [1, 2]})),
        "import": lambda: ok(hers.post("/memory/delete", {"import_id": imported.import_id})),
        "expiry": lambda: expire_records(later),
        "chat-expiry": lambda: expire_turns(later),
        "pruning": lambda: prune(unused_legacy(pellam, unused_days=180, now=later)),
        "erasure": lambda: ok(staff.post("/people/erase", {"subject": "odile", "shared": "keep", "reason": "Left"})),
    }[way]()

    after, column = snapshot(), WAYS.split().index(way)
    assert {model: effect(before[model], after[model]) for model in TABLE} == {
        model: effects.split()[column] for model, effects in TABLE.items()
    }
    assert [word for word in WORDS if not tables_containing(word)] == sorted(GONE.get(way, WORDS[:2]), key=WORDS.index)
    assert snapshot(of=bram) == his_before
