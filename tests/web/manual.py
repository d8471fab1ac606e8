"""The examples of the manual."""
import re

from harness.paths import SOURCE


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (SOURCE / "docs" / f"{page}.md").read_text(),
                       re.S | re.M)
    assert found, f"{page}.md has no {language}"
    return found
