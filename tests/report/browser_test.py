"""Opens the pages in a real browser. Each entry of PAGES gets the checks that all pages must pass."""

import copy
import json
import math
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from browser import CHROMIUM, Browser

PROGRAM = Path(sys.argv.pop(1)).resolve()
STORED = Path(__file__).resolve().parents[2] / "results/h100"
HOSTILE = "</script><img src=x onerror=console.error(1)>\"'&lt;" + "W" * 60
PHONE_WIDTH = 360

# The command that writes each page. The folders base and new hold three runs each.
PAGES = {
    "report": ["report", "layers.json"],
    "network": ["report", "base/0.json", "new"],
    "verdict": ["compare", "base", "new"],
    "history": ["history", ".", "--filter", "second/*"],
}
# Of the first results of the new runs, over the base's.
RATIOS = [3, 1.12, 0.9, 0.2]


def stored_with_hostile_names(name, renamed):
    text = (STORED / name).read_text()
    for word in renamed:
        text = text.replace(word, json.dumps(HOSTILE)[1:-1])
    run = json.loads(text)
    source = {"name": HOSTILE, "digest": "0123456789abcdef"}
    run["environment"] |= {"labels": {"branch": HOSTILE}, "plugins": [source], "tuning": source}
    for cloud in run["clouds"].values():
        cloud["files"] = [source]
    return run


def write_runs(folder):
    layers = stored_with_hostile_names("peers.json", ["kitti-5cm", "flexgemm"])
    (folder / "layers.json").write_text(json.dumps(layers))
    network = stored_with_hostile_names("second.json", ["stage2"])
    for day, (side, ratios) in enumerate({"base": [], "new": RATIOS}.items(), 1):
        (folder / side).mkdir()
        for repeat in range(3):
            run = copy.deepcopy(network)
            run["environment"]["date"] = f"2030-01-0{day}T0{repeat}:00:00Z"
            for place, result in enumerate(run["results"]):
                noise = 1 + 0.004 * ((repeat + place) % 3)
                result["time_us"]["median"] *= noise * (ratios[place] if place < len(ratios) else 1)
            (folder / side / f"{repeat}.json").write_text(json.dumps(run))


@unittest.skipUnless(CHROMIUM, "needs Chromium")
class Pages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        write_runs(cls.folder)
        for name, words in PAGES.items():
            cls.call(*words, "-o", f"{name}.html")
        cls.browser = Browser(cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)

    @classmethod
    def call(cls, *words):
        done = subprocess.run([PROGRAM, *words], cwd=cls.folder, capture_output=True, encoding="utf-8")
        assert done.returncode in (0, 1), done.stderr
        return done.stdout

    def open(self, name, **settings):
        self.browser.open(self.folder / f"{name}.html", **settings)
        return self.browser

    def faults_of(self, name):
        page = self.open(name, width=PHONE_WIDTH)
        found = {
            "markup": page.each("img, body script"),
            "overflow": page.value(
                "document.documentElement.scrollWidth > document.documentElement.clientWidth"
            ),
            "request": page.requests() != [(self.folder / f"{name}.html").as_uri()],
            "complaint": page.complaints(),
        }
        return {kind: evidence for kind, evidence in found.items() if evidence}

    def column(self, section, title, expression="node.textContent"):
        place = self.browser.each(f"{section} th").index(title) + 1
        return self.browser.each(f"{section} td:nth-child({place})", expression)

    def sort_by(self, section, title):
        self.browser.click(f"{section} th:nth-child({self.browser.each(f'{section} th').index(title) + 1})")

    def test_every_page_is_quiet_offline_and_fits_a_phone(self):
        for name in PAGES:
            with self.subTest(name):
                self.assertEqual(self.faults_of(name), {})
                self.assertIn(HOSTILE, self.browser.value("document.body.innerText"))

    def test_those_checks_see_a_bad_page(self):
        (self.folder / "bad.html").write_text(f"<body>{HOSTILE}")
        self.assertEqual(self.faults_of("bad").keys(), {"markup", "overflow", "request", "complaint"})

    def test_filter_sorting_and_paging(self):
        page = self.open("report")
        results = json.loads((self.folder / "layers.json").read_text())["results"]
        self.assertEqual(page.each("#results .tools span"), [f"1 to 20 of {len(results)}"])
        page.type("#results input", "/dgrad/SPCONV -triton -unsupported -wrong")
        kept = [r for r in results if "/dgrad/spconv/" in r["id"] and r["status"] == "passed"]
        self.assertEqual(page.each("#results .tools span"), [f"1 to 20 of {len(kept)}"])
        times = sorted(result["time_us"]["median"] for result in kept)
        for expected in (times, times[::-1]):
            self.sort_by("#results", "time µs")
            shown = self.column("#results", "time µs")
            page.click("#results .tools button:nth-of-type(2)")
            shown += self.column("#results", "time µs")
            for cell, time in zip(shown, expected[:40], strict=True):
                self.assertAlmostEqual(float(cell), time, delta=0.001 * time)
        page.type("#results input", "no such words")
        self.assertEqual(page.each("#results tbody tr"), [])
        self.assertEqual(page.complaints(), [])

    def test_without_scripts_every_row_shows(self):
        page = self.open("network", scripts=False)
        heights = page.each("#results tbody tr, .panel", "node.offsetHeight")
        self.assertGreater(len(heights), 200)
        self.assertNotIn(0, heights)

    def test_a_network_page_opens_with_its_totals(self):
        page = self.open("network")
        self.assertEqual(page.each("section", "node.id")[0], "networks")
        totals = [
            total["replayed_us"] for total in json.loads((STORED / "second.json").read_text())["networks"]
        ]
        for cell, total in zip(self.column(".totals", "total µs"), totals, strict=True):
            self.assertAlmostEqual(float(cell), total, delta=0.5)
        self.assertEqual(self.column(".gains", "gain"), ["1.00×"] * len(totals))
        for step in (0, 1):
            page.value(f"document.querySelector('#networks select').selectedIndex = {step}")
            page.each("#networks select", "node.dispatchEvent(new Event('change'))")
            shown = page.each("#networks .panel", "node.offsetHeight > 0")
            self.assertEqual(shown, [place == step for place in range(len(totals))])

    def test_intervals_are_drawn_where_the_verdict_says(self):
        lines = {line["id"]: line for line in json.loads(self.call(*PAGES["verdict"], "--json"))["cases"]}
        page = self.open("verdict")
        ends = [1 + float(label.rstrip("%")) / 100 for label in page.each("#findings th text")]
        rows = page.each(
            "#findings tbody tr",
            """[node.cells[1].firstChild.data, Object.fromEntries(Array.from(
                node.querySelectorAll("path, circle"),
                (shape) => [shape.getAttribute("class") ?? "dot", shape.getBoundingClientRect().toJSON()],
            ))]""",
        )
        self.assertEqual([round(lines[name]["ratio"], 2) for name, _ in rows], [3, 1.12, 0.2, 0.9])
        for name, shapes in rows:
            line, span = lines[name], shapes["grid"]
            middles = {kind: box["x"] + box["width"] / 2 for kind, box in shapes.items()}
            drawn = [(1, middles["zero"]), (line["limit"], middles["limit"])]
            if ends[0] < line["ratio"] < ends[2]:
                bar = shapes["interval"]
                drawn += [
                    (line["ratio"], middles["dot"]),
                    *zip(line["interval"], (bar["left"], bar["right"]), strict=True),
                ]
            else:
                self.assertNotIn("dot", shapes)
                self.assertTrue(
                    middles["beyond"] > span["right"]
                    if line["ratio"] > 1
                    else middles["beyond"] < span["left"]
                )
            for ratio, x in drawn:
                share = math.log(ratio / ends[0]) / math.log(ends[2] / ends[0])
                self.assertAlmostEqual(x, span["left"] + share * span["width"], delta=1, msg=name)
        self.assertEqual(sum("dot" in shapes for _, shapes in rows), 2)

    def test_a_history_draws_each_series_and_marks_its_step(self):
        page = self.open("history", scripts=False)
        self.assertEqual(page.each("#moved td b")[:2], ["-80.0%", "+200.0%"])
        marks = page.each("#moved .rise, #moved .fall", "node.getAttribute('class')")
        self.assertEqual(marks[:2], ["fall", "rise"])
        widths = page.each("#moved .values, #steady .values", "node.getBoundingClientRect().width")
        self.assertGreater(len(widths), 20)
        self.assertGreater(min(widths), 100)

    def test_a_verdict_sorts_by_change_and_filters(self):
        page = self.open("verdict")
        self.sort_by("#findings", "change")
        self.assertEqual(self.column("#findings", "change"), ["-80.0%", "-10.0%", "+12.0%", "+200.0%"])
        page.type("#findings input", "regressed")
        self.assertEqual(self.column("#findings", "change"), ["+12.0%", "+200.0%"])


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    sys.exit(77 if outcome.skipped else not outcome.wasSuccessful())
