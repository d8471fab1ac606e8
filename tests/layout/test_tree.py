"""The layout of docs/architecture.md, as far as CMake cannot enforce it, and the manual's links."""
import re
import subprocess

import pytest

from harness.paths import BIN, BUILD, SOURCE

HEAD_ONLY = {"librrd", "libxml2", "libmicrohttpd"}
PARTS = "include lib gmond plugins gmetad web runtime dispatch cli examples bench tests".split()
PAGES = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/**/*.md")]


def loaded_by(program):
    listing = subprocess.run(["ldd", BIN / program], check=True, capture_output=True, text=True)
    return set(re.findall(r"^\s*(lib[\w-]+)\.so", listing.stdout, re.M))


@pytest.mark.parametrize("program, also_not", [
    ("gmond", {"libssl", "libapr-1"}), ("gmetric", {"libssl"}),
    ("vagus", {"libcrypto"}), ("vagus-worker", {"libjansson"}), ("vagus-dispatcher", set())])
def test_only_gmetad_loads_the_large_libraries(program, also_not):
    assert HEAD_ONLY <= loaded_by("gmetad")
    assert not loaded_by(program) & (HEAD_ONLY | also_not)


def includes(pattern):
    return [(path.relative_to(SOURCE), name) for path in SOURCE.glob(pattern)
            for name in re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.M)]


def test_no_include_climbs_out_of_its_part():
    found = [pair for part in PARTS for pair in includes(f"{part}/**/*.[ch]")]
    assert found and not [(path, name) for path, name in found if ".." in name or name[-2:] == ".c"]


def called_by(library):
    [path] = BUILD.glob(f"dispatch/**/lib{library}.a")
    listing = subprocess.check_output(["nm", "--undefined-only", "--just-symbols", path], text=True)
    return set(listing.split())


@pytest.mark.parametrize("library", ["dispatch_policy", "dispatcher_state", "dispatcher_plan"])
def test_state_and_plan_use_no_clock_and_no_io(library):
    impure = re.compile(r"(__)?(clock_|event_|loop_|log_|file_|link_|socket|journal_|sqlite|time$|"
                        r"gettime|f?open|p?read|p?write|f?printf|f?puts|getenv|rand|getrandom)")
    assert any(map(impure.match, called_by("dispatcher_store")))
    assert not list(filter(impure.match, called_by(library)))


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in PAGES:
        text = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert PAGES and not broken


def test_the_command_in_the_readme_compresses_files(local):
    [command] = re.findall(r"^vagus run .*", (SOURCE / "README.md").read_text(), re.M)
    (local.folder / "two words.txt").write_text("content")
    local.run("sh", "-c", command)
    assert local.run("zcat", "two words.gz").stdout == "content"
