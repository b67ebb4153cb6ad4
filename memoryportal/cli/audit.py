from dataclasses import asdict

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, answer, group
from memoryportal.core.errors import Conflict

audit = group("The access log's seal.")


@audit.command()
def verify(as_json: Json = False) -> None:
    """Exit 1 if a sealed access-log row was changed or removed."""
    with ready():
        from memoryportal.accounts.installation import installation_id
        from memoryportal.audit import sealing

        verdict = sealing.verify(installation_id())
        totals = f"Sealed rows: {verdict.sealed:,}. Not sealed yet: {verdict.unsealed:,}."
        answer(
            as_json,
            {"ok": not verdict.problems, **asdict(verdict)},
            "\n".join([*verdict.problems, *verdict.known_gaps, totals]),
        )
        if verdict.problems:
            raise Conflict(
                "The access log does not match its checkpoints; compare it with a backup to see what changed."
            )


@audit.command()
def seal(as_json: Json = False) -> None:
    """Seal the newest rows now, as the worker does every 15 seconds."""
    with ready():
        from memoryportal.accounts.installation import installation_id
        from memoryportal.audit import sealing

        sealed = sealing.seal(installation_id())
        answer(as_json, {"sealed": sealed}, f"Rows sealed: {sealed:,}.")
