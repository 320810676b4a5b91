import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BALL = {"generate": "shell", "resolution": 8}


class Desk:
    """A scratch folder in which a user types commands."""

    def __init__(self, path):
        self.path = path
        self.sweep({"channels": 4})

    def write(self, name, text):
        (self.path / name).write_text(textwrap.dedent(text))

    def sweep(self, *cases, clouds=None, **members):
        document = {"clouds": clouds or {"ball": BALL}, "cases": [{"cloud": "ball"} | case for case in cases]}
        self.write("sweep.json", json.dumps(document | members))

    def type(self, *words, status=0, **environment):
        command = [os.environ["LATTICEBENCH_BINARY"], *map(str, words)]
        ended = subprocess.run(
            command, cwd=self.path, capture_output=True, text=True, env=os.environ | environment
        )
        assert ended.returncode == status, ended.stdout + ended.stderr
        return ended

    def run(self, *words, status=0, sweep="sweep.json", **environment):
        device = "cuda:0" if DEVICE == "cuda" else "cpu"
        options = ("--device", device) if "--device" not in words else ()
        self.last = self.type(
            "run", sweep, "-o", "r.json", "--max-failures", 0, *options, *words, status=status, **environment
        )
        return self.read("r.json")["results"]

    def read(self, name):
        return json.loads((self.path / name).read_text())


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
