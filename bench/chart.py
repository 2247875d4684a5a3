#!/usr/bin/env python3
"""Draws the subject's speed-up over the fastest peer, for each row of `yardstick.py --json`."""

import argparse
import html
import json
import math
import statistics
from pathlib import Path

import report
from kernels import RUN

LEFT, PLOT, RIGHT, TOP, ROW = 130, 520, 60, 56, 20


def speed_ups(records: list[report.Record]) -> dict[str, float]:
    """Rows that the subject or every peer failed are left out."""
    drivers = list(dict.fromkeys(r.driver for r in records))
    timed = [r for r in records if r.table == RUN]
    ratios = {}
    for row in dict.fromkeys(r.row for r in timed):
        own, *peers = (
            report.cell([r for r in timed if (r.row, r.driver) == (row, d)]) for d in drivers
        )
        times = [time for time in peers if not isinstance(time, str)]
        if times and not isinstance(own, str):
            ratios[row] = min(times) / own
    return ratios


def draw(subject: str, ratios: dict[str, float]) -> str:
    """Bars start at 1x on a logarithmic axis, so a loss is as long as the same gain."""
    low = min(0, math.floor(math.log2(min(ratios.values()))))
    high = max(1, math.ceil(math.log2(max(ratios.values()))))
    width, bottom = LEFT + PLOT + RIGHT, TOP + ROW * len(ratios)

    def x(ratio: float) -> int:
        return LEFT + round(PLOT * (math.log2(ratio) - low) / (high - low))

    def text(left: int, base: int, anchor: str, words: str) -> str:
        return f'<text x="{left}" y="{base}" text-anchor="{anchor}">{html.escape(words)}</text>'

    mean = statistics.geometric_mean(ratios.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 12}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(
            width // 2, 22, "middle", f"{subject} against the fastest peer: {mean:.2f}x in the mean"
        ),
    ]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick)} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x(tick), TOP - 10, "middle", f"{tick:g}x"))
    for index, (row, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, colour = TOP + ROW * index, "#2b6cb0" if ratio >= 1 else "#c05621"
        parts.append(f'<path d="M{x(1)} {y + 10}H{x(ratio)}" stroke="{colour}" stroke-width="14"/>')
        parts.append(text(LEFT - 10, y + 14, "end", row))
        parts.append(text(x(max(ratio, 1)) + 6, y + 14, "start", f"{ratio:.2f}x"))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="written by --json")
    parser.add_argument("picture", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    try:
        records = [report.Record(**r) for r in json.loads(options.results.read_text())["records"]]
        if not (ratios := speed_ups(records)):
            raise ValueError("no workload ran on both the subject and a peer")
        options.picture.write_text(draw(records[0].driver, ratios))
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
