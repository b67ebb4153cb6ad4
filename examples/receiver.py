"""A deletion webhook for an application that keeps copies of memories in a SQLite table.

    memoryportal store add --org acme notes --webhook http://127.0.0.1:9000/    # prints the secret
    WEBHOOK_SECRET=whsec_… python examples/receiver.py notes.db 9000

With MEMORYPORTAL_URL and MEMORYPORTAL_KEY set too, it answers 202 at once and reports when it has finished.

It also serves quotes from its table `turns`, so that transcripts need not be copied:

    memoryportal org set acme evidence_url=http://127.0.0.1:9000/evidence    # prints the secret
    EVIDENCE_SECRET=whsec_… python examples/receiver.py notes.db 9000
"""

import json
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


def quote(request: dict[str, Any]) -> dict[str, Any]:
    """Always by subject too: a memory can cite any id, including that of someone else's conversation."""
    query = (
        "SELECT role, text FROM turns WHERE subject = :subject AND conversation_id = :conversation_id AND turn = :turn"
    )
    turns = []
    with closing(sqlite3.connect(sys.argv[1])) as database:
        for ref in request["refs"]:
            role, text = database.execute(query, {**ref, "subject": request["subject"]}).fetchone() or (None, None)
            turns.append({**ref, "state": "deleted" if text is None else "available", "role": role, "text": text})
    return {"turns": turns}


def report_complete(job_id: str) -> None:
    address = f"{os.environ['MEMORYPORTAL_URL']}/v1/deletion-jobs/{job_id}/complete"
    httpx.post(address, headers={"Authorization": f"Bearer {os.environ['MEMORYPORTAL_KEY']}"}).raise_for_status()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        secret = os.environ["EVIDENCE_SECRET" if self.path == "/evidence" else "WEBHOOK_SECRET"]
        try:
            message = Webhook(secret).verify(body, dict(self.headers))
        except WebhookVerificationError:
            return self.answer(401)
        if self.path == "/evidence":
            self.answer(200, json.dumps(quote(message)).encode())
        elif "MEMORYPORTAL_KEY" in os.environ:
            # Also to a repeat, whose first answer may have been lost: 200 would say that the work is done.
            self.answer(202)  # A real application would put the work in a durable queue before it says this.
            purge(message)
            report_complete(message["job_id"])
        else:
            purge(message)
            self.answer(204)

    def answer(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Receiver).serve_forever()
