"""schemathesis, on our own description: no 500, and no answer outside the schema."""

import pytest
import requests
import schemathesis
from hypothesis import given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.tokens import create_personal_token
from tests.clients import ok

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
FOR_KEYS = ("/v1/tokens", "/v1/deletion-jobs/{job_id}/complete")


@pytest.mark.parametrize("mode", schemathesis.GenerationMode, ids=str)
def test_every_route(served, key, api, admin, request, mode):
    schema, person = schemathesis.openapi.from_url(f"{served.url}/v1/openapi.json"), api(admin)
    schema.config.generation.update(with_security_parameters=False)
    token = create_personal_token(Principal.operator(admin), name="fuzz").secret
    accepted, session = set(), requests.Session()
    request.addfinalizer(session.close)
    for operation in (result.ok() for result in schema.get_all_operations()):
        ok(person.post("/consent", {"state": "granted"}))
        real = {
            "id": person.write(
                f"{operation.label}.", evidence=person.say(f"c{len(operation.label)}{id(operation)}", 1, "Hi")
            )["id"]
        }
        if mode.is_negative and not (operation.body or operation.query):
            continue

        @settings(max_examples=request.config.getoption("examples"), phases=["generate"])
        @given(case=operation.as_strategy(generation_mode=mode))
        def call(case):
            if case.path.startswith("/v1/memory/{id}"):
                case.path_parameters = real  # noqa: B023
            headers = {"Authorization": f"Bearer {key.secret if case.path in FOR_KEYS else token}"}
            response = case.call(headers=headers, session=session)
            case.validate_response(response, checks=CHECKS)
            if response.status_code < 300:
                accepted.add(case.path)

        call()

    assert mode.is_negative or {"/v1/memory", "/v1/recall", "/v1/memory/{id}", "/v1/export", "/v1/tokens"} <= accepted
