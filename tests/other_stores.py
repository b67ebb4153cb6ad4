"""Real servers for the application's side: a Valkey, a pgvector table and an HTTP receiver."""

import json
import subprocess
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import psycopg
import redis
from psycopg.conninfo import make_conninfo

from memoryportal.localdb.cluster import Cluster
from memoryportal.localdb.programs import installed
from tests.installation import eventually, free_port


@contextmanager
def running_valkey(folder, *options):
    port = free_port()
    command = [installed("valkey", ["valkey-server"]) / "valkey-server", "--bind", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen([*command, "--save", "", *options], cwd=folder, stdout=subprocess.DEVNULL)
    cache = redis.Redis("127.0.0.1", port, decode_responses=True)
    cache.url = f"redis://127.0.0.1:{port}/0"

    def answers():
        with suppress(redis.ConnectionError):
            return cache.ping()

    try:
        eventually(answers)
        yield cache
    finally:
        server.kill()
        server.wait()


class VectorTable:
    def __init__(self, cluster):
        self.url = make_conninfo(**cluster.address)

    def run(self, statement, *parameters):
        with psycopg.connect(self.url, autocommit=True) as database:
            cursor = database.execute(statement, parameters or None)
            return [row[0] for row in cursor] if cursor.description else None

    def reset(self):
        self.run(
            """CREATE EXTENSION IF NOT EXISTS vector; DROP TABLE IF EXISTS "Embeddings";
               CREATE TABLE "Embeddings" (memory_id text, row_id uuid, body text,
                                          embedding vector(3) DEFAULT '[1,2,3]');
               CREATE INDEX ON "Embeddings" USING hnsw (embedding vector_l2_ops)"""
        )

    def add(self, memory_id, body, row_id=None):
        self.run('INSERT INTO "Embeddings" (memory_id, body, row_id) VALUES (%s, %s, %s)', memory_id, body, row_id)

    def bodies(self):
        return self.run('SELECT body FROM "Embeddings" ORDER BY body')


@contextmanager
def running_vector_table(folder):
    cluster = Cluster(folder)
    with cluster.in_use():
        yield VectorTable(cluster)


class RecordingWebhook(ThreadingHTTPServer):
    """Answers each call with `status`, and keeps what it was sent. While it hangs, it does neither."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Recorder)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status, self.answer, self.headers, self.requests = 204, None, {}, []
        self.hangs, self.has_hung = False, False
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def calls(self):
        return [json.loads(body) for body, _ in self.requests]

    def handle_error(self, request, client_address):
        """A caller that is killed mid-request is expected."""

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        json.loads(body)
        if self.server.hangs:
            self.server.has_hung = True
            self.rfile.read()  # Until the caller goes.
            return
        self.server.requests.append((body, dict(self.headers)))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.server.answer:
            self.wfile.write(json.dumps(self.server.answer).encode())

    def log_message(self, *_):
        pass
