"""The examples of docs/http-api.md, as they stand there."""
import pytest

from harness.peers import peer
from manual import blocks

pytestmark = pytest.mark.usefixtures("grid")


@pytest.mark.parametrize("example", blocks("http-api", "console"), ids=lambda text: text[24:44])
def test_an_example_prints_what_the_page_shows(grid, example):
    lines = example.splitlines(keepends=True)
    code = "".join(line[2:] for line in lines if line.startswith("$ "))
    assert grid.host.run("bash", "-eo", "pipefail", "-c", code).stdout == \
        "".join(line for line in lines if not line.startswith("$ "))


@pytest.mark.parametrize("command", "".join(blocks("http-api", "sh")).splitlines())
def test_a_command_gets_its_answer(grid, command, tmp_path):
    printed = grid.host.run("bash", "-c", command, cwd=tmp_path).stdout
    if "-o load.png" in command:
        assert (tmp_path / "load.png").read_bytes().startswith(b"\x89PNG")
    else:
        assert printed


def test_prometheus_takes_the_scrape_configuration(grid):
    path = grid.host.folder / "prometheus.yml"
    path.write_text(*blocks("http-api", "yaml"))
    assert "SUCCESS" in grid.host.run(*peer("promtool"), "check", "config", path).stdout
