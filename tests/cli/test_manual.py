"""The examples in docs/tasks.md print what the page shows."""
import re

import pytest

from harness.paths import SOURCE

EXAMPLES = re.findall(r"```console\n(.*?)```", (SOURCE / "docs" / "tasks.md").read_text(), re.S)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example[:30])
def test_an_example(user, example):
    lines = example.splitlines(keepends=True)
    code = "".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
    shown = "".join(line for line in lines if not line.startswith(("$ ", "> ")))
    result = user.cluster.host.run("bash", "-eo", "pipefail", "-c", code, cwd=user.folder,
                                   env=user.cluster.environment)
    assert result.stdout == shown
