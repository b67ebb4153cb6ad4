"""One cast for every test: Odile, her colleague Bram, support, an admin, and a stranger from elsewhere."""

import email
import email.policy
import gc
import json
import os
import ssl
import subprocess
from contextlib import nullcontext

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.conf import settings
from django.core.management import call_command
from django.core.servers.basehttp import WSGIRequestHandler
from django.db import connection
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from procrastinate.contrib.django import app

from memoryportal.accounts.keys import create_key
from memoryportal.accounts.models import Role
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.tokens import create_personal_token
from memoryportal.client import Client
from memoryportal.db.calls import run_sql
from memoryportal.ledger.folder import copy_out
from memoryportal.localdb.locks import locked
from memoryportal.transfer.importing import Files, import_files
from tests import empty_tables
from tests.certificates import self_signed
from tests.clients import Api, allow_emptying_the_log, ok, signed_in
from tests.factories import OrganisationFactory, PersonFactory
from tests.installation import Installation, free_port, stop_waiting_for_the_disk
from tests.roomy_stack import with_roomy_stack

LONGEST_FIRST = [
    *("browser", "deletion", "cli", "releases", "recovery", "tests", "memories", "api", "client", "transfer"),
    *("sequences", "directory", "accounts", "web", "learning", "departures", "localdb"),
]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_folder(tmp_path_factory, worker_id):
    """One for all the test processes of a run."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    os.environ[empty_tables.FOLDER] = str(shared)
    return shared


@pytest.fixture(scope="session")
def migrated_home(shared_folder):
    """Made by the first test process that needs it. The others wait."""
    template = Installation(shared_folder / "template")
    with locked(shared_folder / "template.lock"):
        if not template.home.exists():
            with template.cluster.in_use():
                stop_waiting_for_the_disk(template.cluster)
                template.run("migrate")
    return template.home


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if cluster := settings.PRIVATE_CLUSTER:
        template = Installation(request.getfixturevalue("migrated_home")).cluster
        subprocess.run(["cp", "-pR", template.folder, cluster.folder], check=True)
        connection.settings_dict["TEST"]["TEMPLATE"] = template.address["dbname"]
    with cluster.in_use() if cluster else nullcontext():
        yield


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        allow_emptying_the_log()
        if settings.PRIVATE_CLUSTER:
            type(connection.ops).sql_flush = delete_all_rows
        call_command("flush", interactive=False, verbosity=0)
    yield
    with django_db_blocker.unblock():  # A thread that outlives its test may still be connected, and block the drop.
        others = "datname = current_database() AND pid <> pg_backend_pid() AND usename = current_user"
        run_sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")


def delete_all_rows(operations, style, tables, **options):
    """TRUNCATE makes each table and index anew, after every test that commits."""
    return ["SET LOCAL session_replication_role = replica", ";".join(f"DELETE FROM {table}" for table in tables)]


@pytest.fixture
def pellam(db):
    return OrganisationFactory(slug="pellam", name="Pellam")


@pytest.fixture
def odile(pellam):
    return PersonFactory(organisation=pellam, subject="odile", name="Odile Sample")


@pytest.fixture
def bram(pellam):
    return PersonFactory(organisation=pellam, subject="bram", name="Bram Placeholder")


@pytest.fixture
def support(pellam):
    return PersonFactory(organisation=pellam, subject="sunniva", name="Sunniva Example", role=Role.SUPPORT)


@pytest.fixture
def admin(pellam):
    return PersonFactory(organisation=pellam, subject="ansel", name="Ansel Specimen", role=Role.ADMIN)


@pytest.fixture
def stranger(db):
    """An admin elsewhere, with Odile's subject: neither may count for anything here."""
    return PersonFactory(subject="odile", role=Role.ADMIN)


@pytest.fixture
def key(pellam):
    return Api(create_key(pellam, name="assistant").secret)


@pytest.fixture
def user_token(key):
    return lambda subject: Api(ok(key.post("/tokens", {"subject": subject}), 201)["token"])


@pytest.fixture
def api():
    """Calls the API with a person's personal token."""
    return lambda person: Api(create_personal_token(Principal.operator(person), name="laptop").secret)


@pytest.fixture
def hers(odile, user_token):
    """The assistant, acting for Odile."""
    return user_token("odile")


@pytest.fixture
def her_pages(odile):
    return signed_in(odile)


@pytest.fixture
def his(bram, user_token):
    return user_token("bram")


@pytest.fixture
def load(pellam, tmp_path):
    """Imports a file's content, or a list of lines as JSON Lines."""

    def load(content, *, person=None, format=None, into=pellam, **options):
        if isinstance(content, list):
            content = "".join(json.dumps(line) + "\n" for line in content)
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_files(into, Files([path], owner=person, format=format), **options)

    return load


@pytest.fixture
def installation(tmp_path, migrated_home):
    with Installation(tmp_path / "my home", preloaded=True).copy_from(migrated_home) as installed:
        yield installed


@pytest.fixture
def work(db, settings, tmp_path):
    """Does the worker's part in this process: runs the jobs that are due, with a ledger folder of its own."""
    autodiscover_modules("tasks")
    settings.LEDGER = tmp_path / "ledger"
    run_sql("DELETE FROM procrastinate_jobs")  # Django does not manage that table, so does not empty it.
    take = (
        "DELETE FROM procrastinate_jobs WHERE coalesce(scheduled_at <= %(now)s, true) RETURNING task_name, args::text"
    )

    def work():
        for name, arguments in run_sql(take, {"now": timezone.now()}):
            app.tasks[name](**json.loads(arguments))
        copy_out()

    return work


@pytest.fixture
def inbox(settings, tmp_path, monkeypatch):
    """What a real mail server has been sent. It insists on TLS and a login."""

    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    def log_in(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"portal", b"p@ss"), handled=False)

    (certificate, key), tls = self_signed(tmp_path), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    strict = {"tls_context": tls, "require_starttls": True, "auth_required": True, "authenticator": log_in}
    server = Controller(received := Inbox(), hostname="127.0.0.1", port=free_port(), **strict)
    settings.EMAIL_BACKEND, settings.EMAIL_USE_TLS = "django.core.mail.backends.smtp.EmailBackend", True
    settings.EMAIL_HOST, settings.EMAIL_PORT = server.hostname, server.port
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "portal", "p@ss"
    server.start()
    yield received
    server.stop()


def pytest_addoption(parser):
    parser.addoption("--examples", type=int, default=3, help="How many requests schemathesis makes of each route.")
    parser.addoption("--crashes", type=int, default=2, help="How many times the crash drill kills the server.")
    parser.addoption("--steps", type=int, default=500, help="How many steps tests/sequences takes, at least.")
    parser.addoption("--first-seed", type=int, default=0, help="Where its seeds start.")


@pytest.fixture
def served(live_server, key, monkeypatch, tmp_path):
    """A client that holds the application key, of a real HTTP server on the test database."""
    monkeypatch.setenv("MEMORYPORTAL_URL", live_server.url)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # Or each client would load every authority's certificate.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with Client(live_server.url, key.secret) as client:
        yield client


def pytest_configure():
    WSGIRequestHandler.disable_nagle_algorithm = True  # Or each answer on a kept connection waits 40 ms.


def pytest_sessionstart(session):
    for hook in (session.config.hook.pytest_collection, session.config.hook.pytest_runtestloop):
        for implementation in hook.get_hookimpls():
            implementation.function = with_roomy_stack(implementation.function)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:  # A folder's tests share servers and slow imports, so one process takes them all.
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
    as_collected = {item: place for place, item in enumerate(items)}
    yield
    # Django's order puts real commands last, where one process would finish alone.
    order = {folder: place for place, folder in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: (order.get(item.path.parent.name, len(order)), as_collected[item]))
    gc.freeze()  # No collection need look through all that was imported.
