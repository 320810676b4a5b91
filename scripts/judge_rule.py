#!/usr/bin/env python3
"""Shows how far `auto` is from the best of all variants, in a result file of a run with --configs all.

Both sides pay for their maps as the rule assumes: a share for each of 8 launches in a submanifold layer,
and of 2 in any other. A one_shot pass has them in its time. Exits with 1 if `auto` is past either limit.
"""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

Result = dict[str, Any]


def cost_us(result: Result) -> float:
    launches = 8 if result.get("support") == "submanifold" else 2
    maps_us = 0 if result["pass"] == "one_shot" else result.get("schedule_us", 0) / launches
    return float(result["time_us"]["median"] + maps_us)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--mean", type=float, default=5, help="the limit on average, in percent")
    parser.add_argument("--worst", type=float, default=25, help="the limit on any case")
    parser.add_argument("--deterministic", action="store_true", help="only such rivals, as auto itself is")
    options = parser.parse_args()

    cases: dict[str, list[Result]] = defaultdict(list)
    for result in json.loads(options.results.read_bytes())["results"]:
        if "time_us" in result and (result.get("deterministic") or not options.deterministic):
            cases[result["case"]].append(result)
    losses = []
    for case, results in cases.items():
        ruled = [result for result in results if result["variant"] == "auto"]
        if ruled and len(results) > 1:
            best = min(results, key=cost_us)
            percent = 100 * (cost_us(ruled[0]) / cost_us(best) - 1)
            losses.append((percent, f"{case}: {ruled[0]['config']}, not {best['variant']}-{best['config']}"))
    if not losses:
        parser.error("no case has a time of auto and of another variant")
    losses.sort(reverse=True)
    for percent, text in losses[:10]:
        print(f"{percent:5.1f}%  {text}")
    mean = statistics.fmean(percent for percent, _ in losses)
    print(f"{len(losses)} cases: auto takes {mean:.1f}% longer on average, and {losses[0][0]:.1f}% at worst")
    return int(mean > options.mean or losses[0][0] > options.worst)


if __name__ == "__main__":
    sys.exit(main())
