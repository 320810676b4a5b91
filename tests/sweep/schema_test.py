"""Sets every key of every kind of object to many values, and asks both the schema and the parser.

What the schema refuses, the parser must refuse. What it accepts, the parser may refuse only for a rule
that joins several keys or names, which a schema cannot state.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

try:
    from jsonschema import Draft7Validator
except ImportError:
    print("skipped: the Python package jsonschema is not installed")
    sys.exit(77)

VERDICTS, CONFIGS = sys.argv[1], Path(sys.argv[2])
SCHEMA = json.loads((CONFIGS / "sweep.schema.json").read_text())
DEFINITIONS = SCHEMA["definitions"]
KINDS = {"root": SCHEMA, **{kind: DEFINITIONS[kind] for kind in ("cloud", "case", "network", "layer")}}
COMPLAINT_ABOUT_FORM = re.compile(r"expected|is empty|unknown (?!cloud|earlier layer)")
VALUES = [None, True, -1, 0, 1, 2.5, 64, 9000, 2**40, "", "c", "3x1x1", "3x3", "8->4", "8->0"]
VALUES += [[], [1], [1, 2, 3], ["c"], [[0, 0, 0], [1, 1, 1]], [[0, 1, 2, 3]], {}]


def sweep_with(kind, key, value):
    cloud = {"generate": "street", "voxel": 1}
    if key in ("files", "coords") and kind == "cloud":
        del cloud["generate"]
    case, layer = {"cloud": "c"}, {}
    network = {"cloud": "c", "channels": 8, "layers": [layer]}
    root = {"clouds": {"c": cloud}, "cases": [case], "networks": {"n": network}}
    {"root": root, "cloud": cloud, "case": case, "network": network, "layer": layer}[kind][key] = value
    return root


def names_in(schema):
    """The values of every enum that a property's schema leads to."""
    if "$ref" in schema:
        return names_in(DEFINITIONS[schema["$ref"].split("/")[-1]])
    parts = schema.get("anyOf", []) + schema.get("allOf", [])
    return schema.get("enum", []) + [name for part in parts for name in names_in(part)]


def probes():
    keys = {key for schema in KINDS.values() for key in schema["properties"]}
    for kind, schema in KINDS.items():
        for key in sorted(keys - schema["properties"].keys()):
            yield sweep_with(kind, key, 1), "unknown key"
        for key, rule in schema["properties"].items():
            for value in VALUES + names_in(rule):
                yield sweep_with(kind, key, value), ""


def main():
    Draft7Validator.check_schema(SCHEMA)
    validator = Draft7Validator(SCHEMA)
    shipped = [json.loads(path.read_text()) for path in CONFIGS.glob("*.json") if "schema" not in path.name]
    trials = [(sweep, "ok") for sweep in shipped] + list(probes())
    lines = "".join(json.dumps(sweep) + "\n" for sweep, _ in trials)
    said = subprocess.run(
        [VERDICTS], input=lines, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert len(said) == len(trials) and len(shipped) > 10
    disagreements = 0
    for (sweep, wanted), verdict in zip(trials, said, strict=True):
        valid = validator.is_valid(sweep)
        agree = not COMPLAINT_ABOUT_FORM.search(verdict) if valid else verdict != "ok"
        if not agree or wanted not in verdict:
            print(
                f"schema: {'valid' if valid else 'invalid'}; parser: {verdict}\n  {json.dumps(sweep)[:300]}"
            )
            disagreements += 1
    print(f"{len(trials)} sweeps, {said.count('ok')} accepted, {disagreements} disagreements")
    return disagreements > 0


if __name__ == "__main__":
    sys.exit(main())
