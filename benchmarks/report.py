"""A result as text, and as a chart."""

from pathlib import Path
from typing import Any

from benchmarks.timing import Timings

_STORES = {"ours": ("Memory Portal", "#2350b5"), "langgraph": ("LangGraph", "#a9adb5"), "mem0": ("Mem0", "#a9adb5")}


def as_text(result: dict[str, Any]) -> str:
    lines = []
    for operation, timings in result.get("timings", {}).items():
        lines += [f"{operation:<28}{'p50 ms':>9}{'p95 ms':>9}{'returned':>10}"]
        for name, each in timings.items():
            lines += [f"  {name:<26}{each['p50']:>9.2f}{each['p95']:>9.2f}{each.get('returned', ''):>10}"]
    figures = {name: value for name, value in result.items() if name not in ("timings", "ratios")}
    return "\n".join(lines + [f"{name:<28} {value}" for name, value in (figures | result.get("ratios", {})).items()])


def write_chart(path: Path, timings: dict[str, Timings]) -> None:
    operations = ("recall", "write", "list", "delete")
    longest = max(timings[operation][store]["p50"] for operation in operations for store in _STORES)
    shapes = [
        '<rect width="640" height="352" fill="#fff"/><text x="16" y="24">Median milliseconds; shorter is faster</text>'
    ]
    for group, operation in enumerate(operations):
        shapes.append(f'<text x="16" y="{57 + group * 78}" font-weight="600">{operation}</text>')
        for row, (store, (name, colour)) in enumerate(_STORES.items()):
            top, median = 44 + group * 78 + row * 21, timings[operation][store]["p50"]
            width = round(400 * median / longest)
            shapes.append(
                f'<text x="180" y="{top + 13}" text-anchor="end">{name}</text>'
                f'<rect x="188" y="{top}" width="{width}" height="17" fill="{colour}"/>'
                f'<text x="{194 + width}" y="{top + 13}">{median:.1f}</text>'
            )
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 352" font-family="sans-serif" font-size="13">'
    path.write_text("\n".join([opening, *shapes, "</svg>\n"]))
