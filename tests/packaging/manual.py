"""The code in docs/installing.md."""
import re

from harness.paths import SOURCE


def steps(heading):
    """The code blocks of that section."""
    page = (SOURCE / "docs" / "installing.md").read_text()
    return re.findall(r"```\w*\n(.*?)```", page.split(f"## {heading}\n")[1].split("\n## ")[0], re.S)
