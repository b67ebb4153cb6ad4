"""`./run bench`. docs/performance.md gives the method and the results."""

import argparse
import gc
import json
import os
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.report import as_text, write_chart
from benchmarks.site import Ours, say, temporary_site
from memoryportal.core.errors import Refusal

PARTS = {
    "speed": "against the peers",
    "scale": "1.2 million records",
    "recall": "how often it finds the answer",
    "review": "what the check-up finds",
    "learn": "what the built-in extractor keeps",
    "drill": "kills servers under load",
}
DATA_FILES = {"recall": ["people.jsonl", "questions.jsonl"], "review": ["people.jsonl"], "learn": ["people.jsonl"]}


def main() -> None:
    parser = argparse.ArgumentParser("./run bench", description="Every part runs on a throwaway database.")
    parts = "; ".join(f"{name}: {what}" for name, what in PARTS.items())
    parser.add_argument("part", nargs="?", default="speed", choices=PARTS, help=parts)
    parser.add_argument("--quick", action="store_true", help="speed, with 2,000 records and only the first ratios")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the speed results as SVG")
    parser.add_argument("--data", type=Path, metavar="DIR", help="has people.jsonl, and for recall questions.jsonl")
    parser.add_argument("--model", help="for recall: another model's hub name or folder")
    options = parser.parse_args()
    files = DATA_FILES.get(options.part, [])
    if not all(options.data and (options.data / name).is_file() for name in files):
        parser.error(f"{options.part} needs --data with a folder that holds {' and '.join(files)}")
    if options.part != "speed" and (options.quick or options.chart):
        parser.error("--quick and --chart go with speed only")
    if options.data and not files:
        parser.error(f"--data goes with {', '.join(DATA_FILES)} only")
    if options.model and options.part != "recall":
        parser.error("--model goes with recall only")
    if options.chart and (options.chart.is_dir() or not os.access(options.chart.parent, os.W_OK)):
        parser.error("--chart needs a file name in a folder that exists and can be written to")
    gc.set_threshold(50_000)  # As the server sets it. The peers run in this process, and gain the same.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the throwaway database is stopped and removed.
    try:
        with redirect_stdout(sys.stderr):  # The peers print.
            result = _measure(options)
    except Refusal as refusal:
        sys.exit(refusal.detail)
    if options.chart:
        write_chart(options.chart, result["timings"])
    print(json.dumps(result, indent=1) if options.json else as_text(result))
    sys.exit(bool(result.get("failures")))


def _measure(options: argparse.Namespace) -> dict[str, Any]:
    if options.part == "drill":
        from benchmarks import drill

        return drill.run()
    with temporary_site() as folder:
        from benchmarks import against_peers, crowding, learning, over_http, quality, review, scale
        from memoryportal.settings import DEFAULT_MODEL

        if options.part == "recall":
            return quality.measure(folder, options.data, options.model or DEFAULT_MODEL)
        if options.part == "learn":
            return learning.measure(options.data)
        if options.part == "review":
            timings, ratios = crowding.compare_reviews(folder, rounds=20)
            return {**review.measure(folder, options.data), "timings": timings, "ratios": ratios}
        if options.part == "scale":
            return scale.compare(folder, rounds=600)
        people, rounds = (20, 60) if options.quick else (1_000, 600)
        timings, ratios = against_peers.compare(folder, people=people, rounds=rounds)
        result = {"records": people * data.RECORDS_A_PERSON, "timings": timings, "ratios": ratios}
        if options.quick:
            return result
        say(f"So far: {ratios}")
        crowded, crowded_ratios = crowding.compare(folder, rounds=200)
        served, served_ratios = over_http.compare(Ours("bench"), data.subjects(people))
        return {**result, **served, "timings": timings | crowded, "ratios": ratios | served_ratios | crowded_ratios}


main()
