"""Release 0.1.0 itself, from its wheel, makes a home with its faults in it. Today's code then takes over."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from tests.clients import ok, words_of
from tests.installation import Installation, stop_waiting_for_the_disk
from tests.releases.keep import SECRET_KEY

HERE = Path(__file__).parent
IMPORTED = {"turn": 1, "role": "user", "text": "My PIN is 7731."}
PRAM = "Which pram fits on a bus?"

# For each text: its derivation, the quote beside it, and the quotes that are only "also cited".
ORIGINS = {
    "Has a dog called Rex.": ("stated", None, ["How is Rex?"]),
    "Has a baby.": ("stated", None, [PRAM]),
    "Lives in Porto.": ("stated", None, [PRAM]),
    "Plays the oboe.": ("stated", None, ["Where can I buy reeds?"]),
    "Is vegan.": ("inferred", "Any oat milk?", ["Yes I am vegan."]),
    "Rows.": ("stated", "Do you row?", ["I row."]),
    "Prefers ferries.": ("stated", "Ferries, always.", []),
}


def signed_in_over_http(server, link):
    browser = server.browser(link)

    def send(path, **fields):
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get("/").text)[1]
        assert browser.post(path, data={"csrfmiddlewaretoken": token, **fields}).status_code == 302

    return SimpleNamespace(send=send, read=lambda path: words_of(browser.get(path)))


def fill(server, odile):
    """Returns the receipt of a deletion that left its secret in the chat."""
    pages = signed_in_over_http(server, odile.post("/v1/portal-links").json()["url"])
    turns = iter(range(1, 99))

    def post(path, body=None):
        return odile.post(f"/v1{path}", json=body).raise_for_status().json()

    def say(text, role="user"):
        post("/conversations/a/turns", {"turns": [{"turn": (turn := next(turns)), "role": role, "text": text}]})
        return {"conversation_id": "a", "turn": turn}

    def write(text, derivation, *cited):
        return post("/memory", {"text": text, "derivation": derivation, "evidence": cited})["record"]

    pages.send("/memories/add", text="Has a dog called Rex.")
    write("Has a dog called Rex.", "inferred", say("How is Rex?", "assistant"))
    pages.send("/memories/add", text="Has a baby.")
    write("Has a baby.", "inferred", pram := say(PRAM))
    pages.send(f"/memories/{write('Lives in Leeds.', 'inferred')['id']}/correct", text="Lives in Porto.")
    write("Lives in Porto.", "inferred", pram)
    write("Plays the oboe.", "stated")
    write("Plays the oboe.", "inferred", say("Where can I buy reeds?"))
    write("Is vegan.", "inferred", say("Any oat milk?"))
    write("Is vegan.", "stated", say("Yes I am vegan."))
    write("Rows.", "stated", say("Do you row?", "assistant"), say("I row."))
    write("Prefers ferries.", "stated", say("Ferries, always."))
    assert f"You said {PRAM}" in pages.read("/")  # The fault is really there.

    secret = write("The door code is 48213.", "stated", say("It is 48213."))
    say("Noted: 48213.", "assistant")
    return post(f"/memory/{secret['id']}/delete", {"evidence": "delete"})


def import_and_delete_a_turn(path, run, tamsin):
    lines = [
        {"type": "conversation", "id": "b", "turns": [IMPORTED]},
        {"text": "Has a PIN.", "evidence": {"conversation_id": "b", "turn": 1}},
    ]
    path.write_text("\n".join(map(json.dumps, lines)))
    import_id = run("import", path, "--org", "pellam", "--person", "tamsin")["import_id"]
    (record,) = tamsin.get("/v1/memory").json()["records"]
    assert tamsin.post(f"/v1/memory/{record['id']}/delete", json={"evidence": "delete"}).json()["turns_deleted"] == 1
    return import_id


@pytest.fixture(scope="session")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("0.1.0")
    ZipFile(HERE / "0.1.0" / "memoryportal-0.1.0-py3-none-any.whl").extractall(folder / "code")
    program = [sys.executable, "-P", "-m", "memoryportal"]
    environment = {"PYTHONPATH": str(folder / "code"), "MEMORYPORTAL_SECRET_KEY": SECRET_KEY}

    with Installation(folder / "home", program=program, **environment) as home, home.cluster.in_use():

        def run(*arguments):
            return json.loads(subprocess.check_output([*program, *arguments, "--json"], env=home.environment))

        stop_waiting_for_the_disk(home.cluster)
        server = home.start("serve", "--no-worker")
        run("org", "create", "pellam")
        key = run("key", "create", "--org", "pellam", "--name", "assistant")["key"]
        odile = server.acting_for("odile", key)
        receipt, export = fill(server, odile), odile.get("/v1/export").json()
        usage = odile.get("/v1/usage").json()
        import_id = import_and_delete_a_turn(folder / "lines", run, server.acting_for("tamsin", key))
        server.stop()
        run("backup", folder / "backup.zip")
    return SimpleNamespace(
        folder=folder,
        key=key,
        receipt=receipt,
        export=export,
        usage=usage,
        import_id=import_id,
        environment=home.environment,
    )


def origins_in(records):
    def also_cited(record):
        assert {each["derivation"] for each in record["more_evidence"]} <= {"unknown"}
        return [each["quote"] for each in record["more_evidence"]]

    return {
        each["text"]: (each["derivation"], each["evidence"] and each["evidence"]["quote"], also_cited(each))
        for each in records
    }


def facts_in(export):
    """All that it holds, but for which citation stands first."""
    lines = []
    for line in export["records"]:
        cited = line["evidence"] if isinstance(line["evidence"], list) else [line["evidence"]]
        lines.append(
            {name: line[name] for name in line if name not in ("evidence", "assertions")}
            | {"cited": sorted((each["conversation_id"], each["turn"]) for each in cited if each)}
        )
    return lines, export["conversations"], export["supersessions"], [each["receipt_id"] for each in export["receipts"]]


@pytest.mark.parametrize("kept_as", ["home", "backup"])
def test_it_opens_whole_and_claims_no_more_than_was_known(old, kept_as, tmp_path):
    with Installation(tmp_path / "home", preloaded=True, MEMORYPORTAL_SECRET_KEY=SECRET_KEY) as home:
        if kept_as == "home":
            home.copy_from(old.folder / "home")
        else:
            shutil.copytree(old.folder / "home" / "ledger", home.home / "ledger")
            home.enter_context(home.cluster.in_use())
            stop_waiting_for_the_disk(home.cluster)
            home.run("restore", old.folder / "backup.zip", "--yes")
        server = home.start("serve", "--no-worker")
        odile = server.acting_for("odile", old.key)
        pages = signed_in_over_http(server, odile.post("/v1/portal-links").json()["url"])

        assert odile.get("/v1/usage").json() == old.usage and len(old.usage["charges"]) == 3
        records = {each["text"]: each for each in odile.get("/v1/memory").json()["records"]}

        assert facts_in(odile.get("/v1/export").json()) == facts_in(old.export)
        assert origins_in(records.values()) == ORIGINS
        assert re.findall(r"You said (\w+)", pages.read("/")) == ["Ferries"]
        assert f"Also cited from your words: {PRAM}" in pages.read(f"/memories/{records['Has a baby.']['id']}")
        receipt = pages.read(f"/receipts/{old.receipt['receipt_id']}")
        assert ("We have not checked that." in receipt, "do not need" in receipt) == (True, False)

        said = {"text": "Is vegan.", "derivation": "stated", "evidence": records["Is vegan."]["more_evidence"][0]}
        said["evidence"] = {name: said["evidence"][name] for name in ("conversation_id", "turn")}
        assert odile.post("/v1/memory", json=said).json()["record"]["evidence"]["quote"] == "Yes I am vegan."
        again = odile.post("/v1/memory", json={"text": "The door code is 48213.", "derivation": "inferred"})
        assert again.json()["code"] == "suppressed"
        tamsin = server.acting_for("tamsin", old.key)
        tamsin.post("/v1/memory/delete", json={"import_id": old.import_id}).raise_for_status()
        assert tamsin.post("/v1/conversations/b/turns", json={"turns": [IMPORTED]}).json()["stored"] == 0
        if kept_as == "home":
            script = [sys.executable, "-P", HERE / "use_client.py", server.url, old.key, old.folder / "code"]
            subprocess.run(script, env=old.environment, check=True)
        home.run("audit", "verify")

        def recalled(cue):
            return [each["text"] for each in odile.post("/v1/recall", json={"cue": cue}).json()["records"]]

        assert (recalled("baby"), recalled("pram")) == (["Has a baby."], [])
        rebuild = "from memoryportal.memories.index_rebuild import rebuild_index; rebuild_index(seconds=20)"
        assert home.attempt("manage", "shell", "-c", rebuild).returncode == 0
        assert (recalled("baby"), "Has a baby." in recalled("pram")) == (["Has a baby."], True)


def test_its_export_claims_no_more_than_was_known(old, load, api, odile):
    load(json.dumps(old.export))

    origins = origins_in(ok(api(odile).get("/memory"))["records"])

    # The file does not tell that this citation came with a later write.
    assert origins == ORIGINS | {"Plays the oboe.": ("stated", "Where can I buy reeds?", [])}
