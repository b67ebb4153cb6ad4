"""One person with many records, and one organisation with many shared ones, each against 100."""

from itertools import chain
from pathlib import Path

from benchmarks import data
from benchmarks.against_peers import contender, requests
from benchmarks.site import Ours, say
from benchmarks.timing import Action, Contender, Timings, interleaved, ratio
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


def compare_reviews(folder: Path, *, rounds: int) -> tuple[dict[str, Timings], dict[str, float]]:
    """The statement is also timed straight after a write, when the review's counts are out of date."""
    say("Loading people with 100, 1,000 and 10,000 records…")
    ours = {size: Ours(f"own-{size}").load(folder, data.lines_of("reader", size)) for size in (100, 1_000, 10_000)}
    run_sql("VACUUM ANALYZE")
    timings = {
        "review": interleaved({str(n): requests(ours[n], READER, "/v1/review") for n in (1_000, 10_000)}, rounds),
        "statement": interleaved({str(n): requests(each, READER, "/") for n, each in ours.items()}, 10 * rounds),
        "statement_after_a_write": interleaved({str(n): _after_a_write(o) for n, o in ours.items()}, rounds, run=1),
    }
    return timings, {
        "review_10000_vs_1000": ratio(timings["review"], "10000", "1000"),
        "statement_10000_vs_100": ratio(timings["statement"], "10000", "100"),
        "after_a_write_10000_vs_100": ratio(timings["statement_after_a_write"], "10000", "100"),
    }


def _after_a_write(ours: Ours) -> Contender:
    def prepare(number: int) -> Action:
        contender(ours, "write", READER)(number)()
        return ours.request("reader", "/")

    return prepare
