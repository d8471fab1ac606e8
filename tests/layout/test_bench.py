"""How bench/run goes through its parts. The real ones take hours, so these stand in for them."""
import shutil

import pytest

from harness.paths import BUILD, SOURCE

PART = """from benchlib import report
def only():
    yield report.Row("{0}", "3", "", "under 2", {1})
report.main([only])
"""
WITH_HEADLINE = """from benchlib import report
def long():
    yield report.Row("long", "1")
def headline():
    yield report.Row("short", "2")
report.main([long, headline])
"""
HEADING = "| Measure | Vagus | Peer | Target | Met |\n|---|---|---|---|---|\n"


@pytest.fixture
def run_bench(local):
    bench = local.folder / "bench"
    shutil.copytree(SOURCE / "bench/benchlib", bench / "benchlib")
    shutil.copy(SOURCE / "bench/run", bench)
    (local.folder / "tests").symlink_to(SOURCE / "tests")
    for name, text in {"broken": PART.format("broken", "1 / 0"), "headed": WITH_HEADLINE,
                       "missed": PART.format("missed", False),
                       "passed": PART.format("passed", True)}.items():
        (bench / name).mkdir()
        (bench / name / "run.py").write_text(text)
    return lambda *words: local.run("env", f"VAGUS_BUILD={BUILD}", bench / "run", *words,
                                    check=False)


def test_one_command_prints_every_table_with_its_misses(run_bench):
    result = run_bench()
    assert result.returncode == 2 and "did not finish: broken\n" in result.stderr
    assert f"## headed\n\n{HEADING}| long | 1 |  |  |  |\n\n## missed\n" in result.stdout
    assert "| missed | 3 |  | under 2 | **no** |\n\n## passed\n" in result.stdout
    assert result.stdout.endswith("| passed | 3 |  | under 2 | yes |\n")


def test_a_quick_run_has_only_the_headlines(run_bench):
    result = run_bench("--quick")
    assert result.returncode == 0
    assert result.stdout == f"\n## headed\n\n{HEADING}| short | 2 |  |  |  |\n"
    assert "run bench/run headed headline" in run_bench("--quick", "headed").stderr
