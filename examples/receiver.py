"""A deletion webhook for an application that keeps copies of memories in a SQLite table.

    memoryportal store add --org acme notes --webhook http://127.0.0.1:9000/    # prints the secret
    WEBHOOK_SECRET=whsec_… python examples/receiver.py notes.db 9000

With MEMORYPORTAL_URL and MEMORYPORTAL_KEY set too, it answers 202 at once and reports when it has finished.
"""

import os
import sqlite3
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx
from standardwebhooks.webhooks import Webhook, WebhookVerificationError


def purge(deletion: dict[str, Any]) -> None:
    """The same call can arrive twice, so this must be safe to repeat."""
    with closing(sqlite3.connect(sys.argv[1])) as database, database:
        database.execute("PRAGMA secure_delete = ON")
        database.executemany("DELETE FROM notes WHERE memory_id = ?", [(id_,) for id_ in deletion["record_ids"]])


def report_complete(job_id: str) -> None:
    address = f"{os.environ['MEMORYPORTAL_URL']}/v1/deletion-jobs/{job_id}/complete"
    httpx.post(address, headers={"Authorization": f"Bearer {os.environ['MEMORYPORTAL_KEY']}"}).raise_for_status()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            deletion = Webhook(os.environ["WEBHOOK_SECRET"]).verify(body, dict(self.headers))
        except WebhookVerificationError:
            return self.answer(401)
        if "MEMORYPORTAL_KEY" in os.environ:
            self.answer(202)  # A real application would put the work in a durable queue before it says this.
            purge(deletion)
            report_complete(deletion["job_id"])
        else:
            purge(deletion)
            self.answer(204)

    def answer(self, status: int) -> None:
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Receiver).serve_forever()
