import runpy
from pathlib import Path

import pytest
from warmstart.injector.method import EvidenceSettings

simulate = runpy.run_path(str(Path(__file__).parents[2] / "perf" / "labels.py"))["simulate"]


@pytest.mark.slow
def test_the_default_evidence_has_at_most_a_third_of_the_papers_wrong_labels():
    paper, default = simulate(EvidenceSettings(rollouts=1, controls=0), 200), simulate(EvidenceSettings(), 200)
    assert 0 < default.wrong <= paper.wrong / 3
    assert default.calls_per_trace > paper.calls_per_trace
