"""Our semantic recall on the peers' terms: it holds their vectors, and is given the cue's before the clock starts."""

from types import SimpleNamespace

from django.db import connection

from benchmarks.peers import Embeddings
from benchmarks.site import Ours
from benchmarks.timing import Action
from memoryportal.db.calls import call_sql
from memoryportal.memories import recall
from memoryportal.memories.models import Version
from memoryportal.memories.search_index import document_of


class GivenVectors:
    """It stands in for the model of that name."""

    def __init__(self, embeddings: Embeddings, *, name: str) -> None:
        self._embeddings, self.name, self.embed = embeddings, name, embeddings.embed

    def store_for(self, ours: Ours) -> None:
        documents = [document_of(version) for version in Version.objects.within(ours.organisation).order_by("pk")]
        statement = "COPY memories_vector (version_id, corpus, model, size, embedding) FROM STDIN"
        with connection.cursor() as cursor, cursor.cursor.copy(statement) as copy:
            for document in documents:
                vector = self._embeddings.of(document.text)
                copy.write_row((document.version_key, document.corpus, self.name, len(vector), str(vector)))
        # As writes do. It also reads the vectors into the server's cache, as the peers' index builds read theirs.
        call_sql("memories_sum_vectors", list({document.corpus for document in documents}))

    def recalling(self, ours: Ours) -> SimpleNamespace:
        def prepare(subject: str, cue: str) -> Action:
            action, usual = ours.recall(subject, self._embeddings.prepared(cue)), vars(recall)["embedder"]

            def with_this_model() -> object:
                vars(recall)["embedder"] = lambda: self
                try:
                    return action()
                finally:
                    vars(recall)["embedder"] = usual

            return with_this_model

        return SimpleNamespace(recall=prepare)
