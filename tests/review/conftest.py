import pytest


@pytest.fixture
def mixed(hers, load):
    """One item for each reason, in the order of the review, and a line that needs no look."""
    load([{"person": "odile", "text": "Flies to Oslo next week.", "written_at": "2025-01-01"}])
    (stale,) = hers.get("/memory").json()["records"]
    guess = hers.write("Collects herons.")
    for _ in range(3):
        hers.recall("herons")
    older = hers.write("Lives in Leeds.")
    hers.write("Draws maps.", derivation="stated")
    return {
        "secret": [hers.write("The door code is 4471.", evidence=hers.say("a", 1, "Use 4471 to get in."))],
        "not_your_words": [hers.write("Walks after lunch.", evidence=hers.say("a", 2, "Try a walk.", "assistant"))],
        "look_alike": [hers.write("Lives in Lisbon."), older],
        "sensitive": [hers.write("Has diabetes.")],
        "guess": [guess],
        "stale": [stale],
    }
