import shutil
from pathlib import Path

import pytest

from edge_face.toolchain.benchmark import synchronization


@pytest.mark.slow
def test_the_benchmark_reports_each_figure(cli, media, monkeypatch):
    monkeypatch.setattr(synchronization, "PERSON_COUNTS", [5])
    monkeypatch.setattr(synchronization, "DEVICE_COUNT", 5)
    for name in "grace", "eileen":
        Path("people", name).mkdir(parents=True)
        shutil.copy(media / f"{name}.jpg", Path("people", name))
    result = cli("benchmark", "--peers", ".", "--people", "people", "--sync", "--repeats", 1)
    assert result.status == 0, result.err
    for text in "in 2 trials", "takes 5 people", "No changes, 5 people", "all hold the same":
        assert text in result.out
