import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memoryportal.accounts.language_models import ModelSettings, set_model
from tests.clients import ok


def proposal(text, quote, turn=1, derivation="stated", replaces=None):
    return {"text": text, "derivation": derivation, "turn": turn, "quote": quote, "replaces": replaces}


def saying(content, finish_reason="stop", **more):
    return 200, {"choices": [{"message": {"content": content, **more}, "finish_reason": finish_reason}]}, {}


def proposing(*proposals):
    return saying(json.dumps({"memories": proposals}))


class ScriptedModel(ThreadingHTTPServer):
    """Gives each answer in turn, and the last for ever. An answer may be a function of the request."""

    def __init__(self):
        self.answers, self.requests, self.keys = [proposing()], [], []
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def shown(self, number=-1):
        return json.loads(self.requests[number]["messages"][-1]["content"])

    def handle_error(self, request, address):
        pass


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        assert self.path == "/v1/chat/completions"
        model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        model.keys.append(self.headers["Authorization"])
        answer = model.answers.pop(0) if len(model.answers) > 1 else model.answers[0]
        status, body, headers = answer(model.requests[-1]) if callable(answer) else answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


def after_a_while(request):
    time.sleep(0.5)
    return proposing()


@pytest.fixture
def model(pellam):
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        set_model(pellam, ModelSettings(url=server.url, name="tiny", key="sk-invented"))
        yield server
        server.shutdown()


@pytest.fixture
def learn(hers, work):
    """Sends messages, which are the person's if they are plain texts, and has the worker learn from them."""

    def learn(*messages, conversation="c", **fields):
        listed = [{"role": "user", "content": each} if isinstance(each, str) else each for each in messages]
        body = {"messages": listed, **fields} if listed else fields
        asked = ok(hers.post(f"/conversations/{conversation}/learn", body), 202)
        work()
        return ok(hers.get(f"/learnings/{asked['learning_id']}"))

    return learn
