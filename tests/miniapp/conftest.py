from pathlib import Path

import pytest
from harness import BUILD


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """Adds each skipped case to the list that CTest sums up."""
    if report.skipped and isinstance(report.longrepr, tuple):
        with (BUILD / "tests/skipped.txt").open("a") as file:
            file.write(f"{report.longrepr[2].removeprefix('Skipped: ')}\t{report.nodeid}\n")
