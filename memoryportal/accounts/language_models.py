"""Which model, if any, learns from an organisation's conversations. Only the operator sets it."""

from typing import Annotated, Self

from django.db import transaction
from pydantic import Field, model_validator

from memoryportal.accounts.models import LanguageModel, Organisation
from memoryportal.accounts.organisations import secret_code, without_secrets
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_settings
from memoryportal.core.limits import Input, Label, WebAddress


class ModelSettings(Input):
    url: WebAddress
    name: Annotated[Label, Field(max_length=200)]
    key: Annotated[str, Field(max_length=4_000, pattern=r"^[!-~]*$")] = ""
    processor: Label | None = None
    retention_days: Annotated[int, Field(ge=0, le=36_500)] | None = None

    @model_validator(mode="after")
    def _can_be_put_on_a_receipt(self) -> Self:
        if (self.processor is None) != (self.retention_days is None):
            raise ValueError("--processor and --retention-days go together, since receipts say when its logs age out")
        return self


def model_of(organisation: Organisation) -> LanguageModel | None:
    return LanguageModel.objects.filter(organisation=organisation).first()


def any_model_is_set() -> bool:
    return LanguageModel.objects.exists()


@transaction.atomic
def set_model(organisation: Organisation, settings: ModelSettings | None) -> None:
    before = _as_logged(model_of(organisation))
    if settings is None:
        LanguageModel.objects.filter(organisation=organisation).delete()
    else:
        LanguageModel.objects.update_or_create(organisation=organisation, defaults=settings.model_dump())
    log_settings(Principal.operator_of(organisation), before, _as_logged(model_of(organisation)))


def _as_logged(model: LanguageModel | None) -> dict[str, object]:
    if model is None:
        return {}
    return {
        "model": model.name,
        "model_url": without_secrets(model.url),
        "model_key": secret_code(model.key),
        "model_processor": model.processor,
        "model_retention_days": model.retention_days,
    }
