"""One person with many records, and one organisation with many shared ones, each against 100."""

from itertools import chain
from pathlib import Path

from benchmarks import data
from benchmarks.against_peers import contender, requests
from benchmarks.site import Ours, say
from benchmarks.timing import Timings, interleaved, ratio
from memoryportal.db.calls import run_sql

READER = ["reader"]


def compare(folder: Path, *, rounds: int) -> tuple[dict[str, Timings], dict[str, float]]:
    say("Loading a person with 10,000 records, and 50,000 shared records…")

    def sharing(slug: str, authors: int) -> Ours:
        shared = (line for author in data.subjects(authors) for line in data.lines_of(author, scope="org"))
        return Ours(slug).load(folder, chain(data.lines_of("reader"), shared))

    pairs = {
        "own_10000": [Ours(f"own-{size}").load(folder, data.lines_of("reader", size)) for size in (100, 10_000)],
        "shared_50000": [sharing("shared-100", 1), sharing("shared-50000", 500)],
    }
    run_sql("VACUUM ANALYZE")
    timings = {}
    for name, (few, many) in pairs.items():
        sides = {"few": few, "many": many}
        pages = {"statement": "/", **({"shared_page": "/shared"} if name == "shared_50000" else {})}
        for page, path in pages.items():
            timings[f"{name}_{page}"] = interleaved({n: requests(s, READER, path) for n, s in sides.items()}, rounds)
        timings[f"{name}_recall"] = interleaved({n: contender(s, "recall", READER) for n, s in sides.items()}, rounds)
    return timings, {name: ratio(each, "many", "few") for name, each in timings.items()}
