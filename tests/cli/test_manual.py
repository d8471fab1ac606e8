"""The examples in docs/tasks.md, docs/queue.md and the README do what those say."""
import gzip
import re

import pytest

from harness.paths import SOURCE

MANUAL = "".join((SOURCE / "docs" / page).read_text() for page in ("tasks.md", "queue.md"))
EXAMPLES = re.findall(r"```console\n(.*?)```", MANUAL, re.S)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example[:30])
def test_an_example(user, example):
    lines = example.splitlines(keepends=True)
    code = "".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
    shown = "".join(line for line in lines if not line.startswith(("$ ", "> ")))
    result = user.cluster.host.run("bash", "-eo", "pipefail", "-c", code, cwd=user.folder,
                                   env=user.cluster.environment)
    assert result.stdout == shown


def test_the_readme(user):
    """tests/cluster/test_demo.py runs scripts/demo, and scripts/test runs this."""
    blocks = re.findall(r"```sh\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)
    code = [line for block in blocks for line in block.splitlines()
            if not line.startswith(("scripts/demo ", "scripts/test "))]
    for name in "a", "it's b":
        (user.folder / f"{name}.txt").write_text(name)
    user.cluster.host.run("sh", "-ec", "\n".join(code), cwd=user.folder,
                          env=user.cluster.environment)
    assert {path.stem: gzip.decompress(path.read_bytes()) for path in user.folder.glob("*.gz")} == \
        {"a": b"a", "it's b": b"it's b"}
