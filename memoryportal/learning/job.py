"""Learns from a request's turns, some at a time. No lock is held while a model thinks, so all is checked again."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from memoryportal.accounts.consent import lock_for_writing, require_processor
from memoryportal.accounts.language_models import model_of
from memoryportal.accounts.models import LanguageModel, Person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.conversations.lookup import held_turns
from memoryportal.conversations.models import Turn
from memoryportal.core.errors import Refusal
from memoryportal.deletion.clearings import clearings_of
from memoryportal.deletion.exposures import note_exposure
from memoryportal.learning import built_in, gate, with_model
from memoryportal.learning.endpoint import ModelFailure
from memoryportal.learning.gate import Rejection
from memoryportal.learning.keeping import keep, reject
from memoryportal.learning.known import records_near
from memoryportal.learning.models import Learning, Progress
from memoryportal.learning.proposals import Proposal, Said
from memoryportal.memories.models import Version

logger = logging.getLogger(__name__)

TURNS_A_STEP = 20
MOST_ATTEMPTS = 4  # After waits of 2, 4 and 8 seconds, or what the model's server asks for.


class _Changed(Exception):
    """What was about to be sent has been deleted since it was read."""


def enqueue(learning: Learning, *, wait: float = 0) -> None:
    """One person's are taken in order, so that an earlier turn does not replace what a later one said."""
    at = timezone.now() + timedelta(seconds=wait) if wait else None
    run_learning.configure(schedule_at=at, lock=f"learning {learning.person_id}").defer(learning_id=learning.pk)


def resume_learnings() -> None:
    """A backup has no jobs."""
    for learning in _queued():
        enqueue(learning)


# The retry here is for a lost database. A model's failure is scheduled below.
@app.task(
    name="learn", queue="learning", retry=RetryStrategy(wait=5, retry_exceptions=[OperationalError, InterfaceError])
)
def run_learning(learning_id: str) -> None:
    learning = _queued().select_related("person__organisation").filter(pk=learning_id).first()
    if learning is None:
        return
    try:
        while _Step(learning).take():
            pass
    except ModelFailure as failure:
        _fail_or_wait(learning, failure)
    except Refusal as refusal:
        _end(learning, refusal.code)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        _end(learning, "server_error")
        raise
    else:
        _end(learning, None)


def waiting_turns(person: Person, conversation_id: str) -> QuerySet[Turn]:
    return held_turns(person).filter(conversation__external_id=conversation_id, is_learned=False).order_by("number")


class _Step:
    def __init__(self, learning: Learning) -> None:
        self._learning, person = learning, learning.person
        self._principal = Principal(
            person.organisation, person, person, frozenset({Ability.READ, Ability.WRITE}), learning.via
        )
        self._waiting = waiting_turns(person, learning.conversation_id).filter(number__any=learning.turns)
        self._turns = list(self._waiting[:TURNS_A_STEP])
        self._said = [Said(each.number, each.role or "other", each.text or "", each.reported) for each in self._turns]
        self._known: list[Version] = []

    def take(self) -> bool:
        """Whether there may be more to do."""
        if not self._turns:
            return False
        if self._was_overtaken():
            self._store([], "")
        elif model := model_of(self._principal.organisation):
            with suppress(_Changed):
                self._store(self._ask(model), f"{with_model.NAME} / model:{model.name}")
        else:
            self._store(list(built_in.propose(self._said)), built_in.NAME)
        return _queued().filter(pk=self._learning.pk).exists()

    def _ask(self, model: LanguageModel) -> list[Proposal | None]:
        self._known = records_near(self._principal, self._said, self._learning.namespace)
        held = held_turns(self._principal.person).filter(conversation=self._turns[0].conversation_id)
        for asked in held.filter(number=self._turns[0].number - 1, role="assistant"):  # What the first one answers.
            self._said.insert(0, Said(asked.number, "assistant", asked.text or ""))
        known = {version.public_id: version.text for version in self._known}

        def before_each_call() -> None:
            with self._locked() as learning:
                require_processor(learning.person, model.processor)
                still_held = held.filter(number__any=[said.turn for said in self._said]).count()
                still_known = Version.objects.of(learning.person).filter(public_id__any=known).count()
                if (still_held, still_known) != (len(self._said), len(known)):
                    raise _Changed
                if model.processor:
                    records = [version.record_id for version in self._known]
                    note_exposure(learning.person, model, learning.conversation_id, records, timezone.now())
                    learning.processor, learning.was_sent = model.processor, True

        return with_model.propose(model, self._said, known, before_each_call=before_each_call)

    def _store(self, proposals: Sequence[Proposal | None], extractor: str) -> None:
        turns, shown = {said.turn: said for said in self._said}, [version.public_id for version in self._known]
        verdicts = [gate.judge(each, turns, shown) for each in proposals]
        with self._locked() as learning:
            mine = self._waiting.filter(number__any=[turn.number for turn in self._turns])
            open_turns = {} if self._was_overtaken() else {turn.number: turn for turn in mine}
            kept = set()
            for verdict in verdicts:
                if isinstance(verdict, Rejection):
                    reject(learning, verdict)
                elif (verdict.turn, verdict.text) not in kept:
                    kept.add((verdict.turn, verdict.text))
                    keep(self._principal, learning, self._fields(verdict, extractor), open_turns=open_turns)
            mine.update(is_learned=True)

    def _fields(self, admitted: gate.Admitted, extractor: str) -> dict[str, object]:
        start, end = admitted.span
        cited = {"conversation_id": self._learning.conversation_id, "turn": admitted.turn, "start": start, "end": end}
        kind = "direct_user_input" if extractor == built_in.NAME else "model_inference"
        return {
            "text": admitted.text,
            "derivation": admitted.derivation,
            "evidence": cited,
            "supersedes": admitted.replaces,
            "written_by": f"{extractor} / {gate.NAME}",
            "source": {"type": kind, "id": self._learning.pk},
        }

    @contextmanager
    def _locked(self) -> Iterator[Learning]:
        with transaction.atomic():
            self._principal.organisation.refresh_from_db()
            person = lock_for_writing(self._principal)
            learning = Learning.objects.of(person).get(pk=self._learning.pk)
            learning.person = person
            yield learning
            learning.save()

    def _was_overtaken(self) -> bool:
        """Whoever has cleared its namespace since it was asked for does not want it filled again from those turns."""
        clearings = clearings_of(self._principal.person, self._learning.namespace)
        return clearings.filter(requested_at__gte=self._learning.created_at).exists()


def _queued() -> QuerySet[Learning]:
    return Learning.objects.for_housekeeping().filter(status=Progress.QUEUED)


def _fail_or_wait(learning: Learning, failure: ModelFailure) -> None:
    attempts = learning.attempts + 1
    if failure.wait is None or attempts >= MOST_ATTEMPTS:
        logger.warning("Learning %s failed: %s.", learning.pk, failure.code)
        return _end(learning, failure.code)
    with transaction.atomic():
        _queued().filter(pk=learning.pk).update(attempts=attempts, error=failure.code)
        enqueue(learning, wait=max(failure.wait, 2**attempts))


def _end(learning: Learning, error: str | None) -> None:
    _queued().filter(pk=learning.pk).update(status=Progress.FAILED if error else Progress.DONE, error=error, options={})
