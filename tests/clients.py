"""Callers of the API and the pages, and ways to look at what they left behind."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from html import unescape
from html.parser import HTMLParser
from itertools import count
from threading import Barrier
from urllib.parse import urlsplit

from django.db import connection
from django.test import Client

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.sign_in import create_link
from memoryportal.db.calls import run_sql
from memoryportal.memories.models import Posting, UnfiledPostings


class Api:
    def __init__(self, secret):
        self.secret = secret
        self.client = Client(headers={"Authorization": f"Bearer {secret}"} if secret else {})

    def get(self, path, **query):
        return self.client.get(f"/v1{path}", query)

    def post(self, path, body=None, **options):
        raw = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        return self.client.generic("POST", f"/v1{path}", raw, content_type="application/json", **options)

    def impersonate(self, subject, **fields):
        started = ok(self.post("/impersonations", {"subject": subject, "reason": "A ticket", **fields}), 201)
        token = Api(started["token"])
        token.id = started["id"]
        return token

    def export(self):
        response = self.get("/export")
        assert response.status_code == 200
        return json.loads(content_of(response))

    def try_write(self, text, **fields):
        return self.post("/memory", {"text": text, "derivation": "inferred", **fields})

    def write(self, text, **fields):
        return ok(self.try_write(text, **fields), 201)["record"]

    def say(self, conversation, turn, text, role="user", title=None, **fields):
        """Stores a turn and returns a reference to it."""
        turns = [{"turn": turn, "role": role, "text": text, **fields}]
        ok(self.post(f"/conversations/{conversation}/turns", {"title": title, "turns": turns}))
        return {"conversation_id": conversation, "turn": turn}

    def record(self, record):
        return ok(self.get(f"/memory/{record['id']}"))

    def delete(self, record, **options):
        return ok(self.post(f"/memory/{record['id']}/delete", options or None))

    def texts(self, **query):
        return [record["text"] for record in ok(self.get("/memory", **query))["records"]]

    def recall(self, cue, **fields):
        return ok(self.post("/recall", {"cue": cue, **fields}))["records"]

    def recalled(self, cue, **fields):
        return [record["text"] for record in self.recall(cue, **fields)]


def ok(response, status=200):
    assert response.status_code == status, response.content
    return response.json()


def refusal(response):
    """A problem's status and code."""
    assert response["Content-Type"] == "application/problem+json", response.content
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["code"]


def signed_in_by(url):
    client = Client()
    assert client.post(urlsplit(url).path).status_code == 302
    return client


def signed_in(person):
    return signed_in_by(create_link(Principal.operator(person)).url)


def viewing(staff, person):
    client = signed_in(staff)
    assert client.post(f"/support/view-as/{person.public_id}", {"reason": "A ticket"}).status_code == 302
    return client


def content_of(response):
    return b"".join(response.streaming_content) if response.streaming else response.content


def words_of(response):
    """A page's visible text, with single spaces."""
    markup = re.sub(r"</?(?:bdi|strong|time|q|a|code|mark)\b[^>]*>", "", response.content.decode())
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


class OpenForm(HTMLParser):
    """The form that a page holds behind one button, sent later as a browser would send it."""

    def __init__(self, browser, address, button):
        super().__init__()
        response = browser.get(address)
        forms = re.findall(r"<form\b.*?</form>", response.content.decode(), re.DOTALL)
        (markup,) = [form for form in forms if 'method="post"' in form and f">{button}</button>" in form]
        self.browser, self.address, self.words, self.inputs = browser, address, words_of(response), []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        if tag == "form":
            self.address = dict(attributes).get("action", self.address)
        elif tag == "input":
            self.inputs.append(dict(attributes))

    def send(self, *ticked, **options):
        """Ticks the boxes that have these names or values."""
        assert set(ticked) <= {each.get(part) for each in self.inputs for part in ("name", "value")}
        fields = {}
        for each in self.inputs:
            if each["type"] == "hidden" or "checked" in each or {each["name"], each.get("value")} & set(ticked):
                fields.setdefault(each["name"], []).append(each.get("value", "on"))
        return self.browser.post(self.address, fields, follow=True, **options)


def tables_containing(word):
    """As text, or as the bytes of a binary column."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(
                f'SELECT 1 FROM "{table}" row WHERE row::text ILIKE %s OR row::text LIKE %s LIMIT 1',
                [f"%{word}%", f"%{word.encode().hex()}%"],
            )
            if cursor.fetchone():
                found.add(table)
    return found


def at_once(*actions):
    """Runs each action in its own thread and database connection, all released together."""
    barrier = Barrier(len(actions))

    def run(action):
        barrier.wait()
        try:
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def allow_emptying_the_log():
    """Django empties every table between tests."""
    run_sql("DROP TRIGGER IF EXISTS never_emptied ON audit_accessentry")


@contextmanager
def refusing_rows(table):
    run_sql(f"ALTER TABLE {table} ADD CONSTRAINT refused CHECK (false) NOT VALID")
    try:
        yield
    finally:
        run_sql(f"ALTER TABLE {table} DROP CONSTRAINT refused")


def indexed_terms():
    """Filed or not."""
    unfiled = UnfiledPostings.objects.values_list("terms", flat=True)
    return {*Posting.objects.values_list("term", flat=True), *(term for terms in unfiled for term in terms)}


_NUMBERS = count(10_000)


def file_postings(api):
    """By a record with so many terms that its corpus is filed at once. It is deleted again."""
    api.delete(api.write(" ".join(str(next(_NUMBERS)) for _ in range(401))))
