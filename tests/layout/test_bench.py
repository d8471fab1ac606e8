"""How bench/run goes through its parts. The real ones take hours, so these stand in for them."""
import shutil

from harness.paths import BUILD, SOURCE

PART = """from benchlib import report
def only():
    yield report.Row("{0}", "3", "", "under 2", {1})
report.main([only])
"""


def test_one_command_prints_every_table_with_its_misses(local):
    bench = local.folder / "bench"
    shutil.copytree(SOURCE / "bench/benchlib", bench / "benchlib")
    shutil.copy(SOURCE / "bench/run", bench)
    (local.folder / "tests").symlink_to(SOURCE / "tests")
    for name, met in ("broken", "1 / 0"), ("missed", False), ("passed", True):
        (bench / name).mkdir()
        (bench / name / "run.py").write_text(PART.format(name, met))

    result = local.run("env", f"VAGUS_BUILD={BUILD}", bench / "run", check=False)
    assert result.returncode == 2 and "did not finish: broken\n" in result.stderr
    assert "| missed | 3 |  | under 2 | **no** |\n\n## passed\n" in result.stdout
    assert result.stdout.endswith("| passed | 3 |  | under 2 | yes |\n")
