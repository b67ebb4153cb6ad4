import json

import pytest

from memoryportal.accounts.keys import create_key
from memoryportal.accounts.models import Kind
from tests.clients import Api


@pytest.fixture
def scim(pellam):
    client = Api(create_key(pellam, name="directory", kind=Kind.SCIM).secret).client

    def call(method, path="", body=None, **query):
        return client.generic(
            method, f"/scim/v2/Users{path}", json.dumps(body), "application/scim+json", query_params=query
        )

    return call
