"""Reports a real run, and reads each format back with a parser that is not ours."""

import csv
import io
import json
import subprocess
import sys
import tempfile
import unittest
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

PROGRAM = Path(sys.argv.pop(1)).resolve()
NAME = "=<i>a|b\"c',&"
SWEEP = {
    "version": 1,
    "clouds": {NAME: {"generate": "shell", "resolution": 8}},
    "cases": [{"cloud": NAME, "op": "conv", "kernel": 3, "channels": [4, 8]}],
}


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


class ReportCommand(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        (cls.folder / "sweep.json").write_text(json.dumps(SWEEP))
        cls.call("run", "sweep.json", "--device", "cpu", "-o", NAME).check_returncode()
        cls.stored = json.loads((cls.folder / NAME).read_text())
        cls.results = cls.stored["results"]
        # A busy machine must not decide what these reports hold.
        for result in cls.results:
            result.pop("disturbed", None)
        (cls.folder / NAME).write_text(json.dumps(cls.stored))

    @classmethod
    def call(cls, *words):
        return subprocess.run([PROGRAM, *words], cwd=cls.folder, capture_output=True, encoding="utf-8")

    def report(self, output):
        self.call("report", NAME, "-o", output).check_returncode()
        return (self.folder / output).read_text(encoding="utf-8")

    def test_html(self):
        page = Page(self.report("report.html"))
        self.assertNotIn("i", page.tags)
        self.assertIn(f"{NAME}: {self.results[0]['rows_in']} voxels", page.texts)
        for chart in ("useful TFLOP/s", "channels, √(in × out)", "exact"):
            self.assertIn(chart, page.texts)

    def test_csv(self):
        rows = list(csv.DictReader(io.StringIO(self.report("report.csv"))))
        self.assertEqual([row["id"] for row in rows], [result["id"] for result in self.results])
        self.assertEqual({row["cloud"] for row in rows}, {"'" + NAME})
        self.assertEqual(sum(int(row["winner"]) for row in rows), 2)

    def test_junit(self):
        suite = ElementTree.fromstring(self.report("report.xml")).find("testsuite")
        self.assertEqual(suite.get("name"), NAME)
        tests = [f"{test.get('classname')}/{test.get('name')}" for test in suite.iter("testcase")]
        self.assertEqual(tests, [result["id"] for result in self.results])

    def test_bencher(self):
        metrics = json.loads(self.report("report.json"))
        medians = {
            result["id"]: result["time_us"]["median"] for result in self.results if "time_us" in result
        }
        self.assertEqual(metrics.keys(), medians.keys())
        for name, median in medians.items():
            self.assertAlmostEqual(metrics[name]["latency"]["value"], 1000 * median, delta=0.1)

    def test_bencher_v1(self):
        self.call("report", NAME, "--format", "bencher-v1", "-o", "v1.json").check_returncode()
        benchmarks = json.loads((self.folder / "v1.json").read_text())
        first_version = json.loads(self.report("report.json"))
        self.assertEqual(benchmarks.keys(), first_version.keys())
        for result in (result for result in self.results if "time_us" in result):
            [entry] = benchmarks[result["id"]]
            self.assertEqual(entry["measures"]["latency"], first_version[result["id"]]["latency"])
            self.assertEqual(entry["measures"]["schedule-bytes"], {"value": result["schedule_bytes"]})

    def test_a_folder_is_read_by_date(self):
        nights = self.folder / "nights"
        nights.mkdir()
        for name, day in {"a": 3, "b": 1, "c": 2}.items():
            environment = self.stored["environment"] | {"date": f"2030-01-0{day}T00:00:00Z"}
            (nights / f"{name}.json").write_text(json.dumps(self.stored | {"environment": environment}))
        (nights / "cut.json").write_text("{")
        before = {path: path.read_bytes() for path in nights.iterdir()}
        done = self.call("report", "nights", "--format", "junit")
        suites = [suite.get("name") for suite in ElementTree.fromstring(done.stdout)]
        self.assertEqual(suites, ["nights/b.json", "nights/c.json", "nights/a.json"])
        self.assertIn("nights/cut.json", done.stderr)
        for output, cause in {"a.json": "would replace an input", "new.json": "among the runs"}.items():
            done = self.call("report", "nights/", "-o", f"./nights/{output}")
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)
        self.assertEqual({path: path.read_bytes() for path in nights.iterdir()}, before)

    def test_markdown_is_the_default(self):
        self.assertEqual(self.call("report", NAME).stdout, self.report("report.md"))

    def test_refusals_lose_nothing(self):
        for words, cause in [
            ([NAME, "--format", "bencher", "-o", "./" + NAME], "would replace an input"),
            ([NAME, "-o", "report.pdf"], "give --format"),
            ([NAME, "--format", "bencher-v1", "-o", "report.csv"], "the name promises csv"),
            (["sweep.json"], "not a result file"),
        ]:
            done = self.call("report", *words)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)
        self.assertEqual(json.loads((self.folder / NAME).read_text())["results"], self.results)


if __name__ == "__main__":
    unittest.main()
