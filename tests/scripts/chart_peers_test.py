import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
LAYER = {"op": "conv", "support": "submanifold", "kernel": 3, "dilation": 1, "dtype": "fp16"}


def result(cloud, pass_name, us, **changes):
    sizes = {"channels_in": 64, "channels_out": 64, "rows_in": 10, "edges": 30}
    costs = {"time_us": {"median": us}, "pack_us": 2, "floor_us": 5}
    names = {"cloud": cloud, "pass": pass_name, "variant": "any", "status": "passed"}
    return LAYER | sizes | costs | names | changes


def all_passes(cloud, us):
    return [result(cloud, name, us) for name in ("forward", "dgrad", "wgrad", "one_shot")]


def recorded(cloud):
    best = {"forward": {"us": 80}, "backward": {"us": 44}, "one_shot": {"us": 20}}
    return {"cloud": cloud, "channels": 64, "rows": 10, "edges": 30, "best": best}


class ChartPeers(unittest.TestCase):
    def chart(self, results, clouds=("a", "b"), gpu="card", version=1):
        """The finished process, and the chart's texts if there is one."""
        with tempfile.TemporaryDirectory() as name:
            own, peers, svg = (Path(name) / file for file in ("own.json", "peers.json", "chart.svg"))
            environment = {"device": {"name": gpu}}
            own.write_text(json.dumps({"version": version, "environment": environment, "results": results}))
            peers.write_text(json.dumps({"version": 1, "gpu": "card", "layers": list(map(recorded, clouds))}))
            command = [
                sys.executable,
                "-B",
                ROOT / "scripts/chart_peers.py",
                own,
                "--peers",
                peers,
                "-o",
                svg,
            ]
            process = subprocess.run(command, capture_output=True, text=True)
            return process, list(ElementTree.parse(svg).getroot().itertext()) if svg.exists() else None

    def test_speedups_means_and_floors(self):
        process, texts = self.chart(all_passes("a", 10) + all_passes("b", 40))
        self.assertIn(
            "| Forward | 4.00x | 2.00x (b, 64 channels) | 4.00x | 8.00x (b, 64 channels) |", process.stdout
        )
        # Backward is dgrad, its packing and wgrad, over both floors.
        self.assertIn(
            "| a | 64 | 10.0 | 80.0 | 8.00x | 2.00x | 22.0 | 44.0 | 2.00x | 2.20x |", process.stdout
        )
        self.assertIn("From coordinates: 1.00x", texts)

    def test_only_the_fastest_right_result_of_the_same_layer_counts(self):
        rivals = [
            result("a", "forward", 1, status="wrong"),
            result("a", "forward", 1, dtype="fp8"),
            result("a", "forward", 1, groups=64),
            result("a", "forward", 20),
            result("a", "dgrad", 9, pack_us=30),
        ]
        process, _ = self.chart(rivals + all_passes("a", 10), clouds=["a"])
        self.assertIn("| a | 64 | 10.0 | 80.0 | 8.00x | 2.00x | 22.0 |", process.stdout)

    def test_a_missing_pass_leaves_its_step_without_a_mean(self):
        process, texts = self.chart(all_passes("a", 10) + all_passes("b", 10)[:2])
        self.assertIn("| Forward | 8.00x |", process.stdout)
        self.assertIn("| Backward | incomplete |", process.stdout)
        self.assertIn("Backward", texts)

    def test_names_stay_text(self):
        process, texts = self.chart(all_passes("<a>|&", 10), clouds=["<a>|&"])
        self.assertIn("<a>|&, 64 channels", texts)
        self.assertIn("| <a>\\|& | 64 |", process.stdout)

    def test_results_that_cannot_be_compared_are_refused(self):
        for (process, texts), cause in [
            (self.chart(all_passes("a", 10), gpu="another"), "another"),
            (self.chart(all_passes("a", 10), version=2), "version 1"),
            (self.chart([result("a", "forward", 10, edges=31)]), "30 edges"),
            (self.chart(all_passes("c", 10)), "none of the recorded layers"),
        ]:
            self.assertEqual((process.returncode, texts), (2, None))
            self.assertIn(cause, process.stderr)
