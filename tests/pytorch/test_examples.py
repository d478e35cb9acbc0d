import csv
import json
import sys
from xml.etree import ElementTree

import pytest
from launches import ROOT, run, torchrun

EXAMPLES = ROOT / "examples/pytorch"


def test_a_sweep_has_a_row_for_each_split_and_names_the_best(tmp_path):
    options = ["--models=linear", "--cpus=2", "--batches=4", "--steps=1", "--backends", "tutti", "gloo"]
    output = run([sys.executable, EXAMPLES / "sweep.py", *options, f"--output={tmp_path}"])
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    splits = [(row["processes"], row["threads"], row["backend"]) for row in rows]
    assert splits == [("1", "2", "tutti"), ("2", "1", "tutti"), ("2", "1", "gloo")]
    assert float(rows[1]["loss"]) == pytest.approx(float(rows[2]["loss"]), rel=1e-5)
    best = max(rows, key=lambda row: float(row["samples_per_second"]))
    assert f"Best for linear: {best['processes']} x {best['threads']}" in output
    assert ElementTree.parse(tmp_path / "sweep.svg").getroot().tag.endswith("svg")


def test_resnet_learns_as_it_does_on_gloo():
    output = run(torchrun(2, EXAMPLES / "train.py", "--batch=1", "--steps=1", "--backends", "tutti", "gloo"))
    ours, gloos = (json.loads(line)["loss"] for line in output.splitlines() if line.startswith("{"))
    assert ours == pytest.approx(gloos, rel=1e-4)
