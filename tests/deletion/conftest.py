import pytest

from tests.other_stores import RecordingWebhook, running_valkey, running_vector_table


@pytest.fixture
def valkey(tmp_path):
    with running_valkey(tmp_path) as cache:
        yield cache


@pytest.fixture(scope="session")
def vector_server(tmp_path_factory):
    with running_vector_table(tmp_path_factory.mktemp("vectors")) as server:
        yield server


@pytest.fixture
def vectors(vector_server):
    vector_server.reset()
    return vector_server


@pytest.fixture
def webhook():
    with RecordingWebhook() as server:
        yield server
