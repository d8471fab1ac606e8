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


def test_the_wrapper_loads_only_two_libraries():
    """It starts before many tasks. A sanitizer's runtime brings libraries of its own."""
    listing = subprocess.run(["readelf", "--dynamic", BUILD / "libexec/vagus/vagus-wrapper"],
                             check=True, capture_output=True, text=True).stdout
    needed = {name for name in re.findall(r"\[(lib[\w-]+)\.so", listing) if name[-3:] != "san"}
    assert needed == {"libc", "libprotobuf-c"}


def includes(pattern):
    return [(path.relative_to(SOURCE), name) for path in SOURCE.glob(pattern)
            for name in re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.M)]


def test_no_include_climbs_out_of_its_part():
    found = [pair for part in PARTS for pair in includes(f"{part}/**/*.[ch]")]
    assert found and not [(path, name) for path, name in found if ".." in name or name[-2:] == ".c"]


def symbols(kind, *libraries):
    paths = [path for name in libraries for path in BUILD.glob(f"dispatch/**/lib{name}.a")]
    assert len(paths) == len(libraries)
    listing = subprocess.check_output(["nm", f"--{kind}-only", "--just-symbols", *paths], text=True)
    return set(listing.split())


PURE_LIBRARIES = ["dispatch_policy", "dispatcher_state", "dispatcher_plan"]

# All that they may use besides each other. It names what is allowed, since a list of what is
# forbidden misses whatever nobody thought of.
PURE = re.compile(r"""
    _GLOBAL_OFFSET_TABLE_
  | __(assert_fail | errno_location | stack_chk_\w+ | ctype_\w+ | [a-z]+san_\w+)
  | (__ | __isoc23_)?(
        [cm]alloc | realloc | free | qsort | bsearch | v?snprintf | to(upper|lower) | l*abs
      | mem([cp]?cpy | r?chr | cmp | move | set) | bcmp
      | str(n?len | n?(case)?cmp | verscmp | r?chr | c?spn | n?dup | to(d | u?ll?))
      | (ceil | floor | l*round | sqrt | pow | (ld)?exp(2|m1)? | log2? | nextafter
         | f(abs | max | min | mod))[fl]?
    )(_chk)?
  | crc32_z | pb__\w+ | protobuf_c_\w+
  | (arena | array | error | hash | job | label | message | pack | parse | selector | string_list
     | task)_\w+
  | files_(list_inputs | need_wrapper) | host_(is_pattern | matches) | key_check_node_name
  | text_(duration | size) | wire_(\w+_is_sound | parse_resource)
""", re.X)


def impure_uses(library):
    outside = symbols("undefined", library) - symbols("defined", library, *PURE_LIBRARIES)
    return {name for name in outside if not PURE.fullmatch(name)}


@pytest.mark.parametrize("library", PURE_LIBRARIES)
def test_state_and_plan_use_no_clock_and_no_io(library):
    assert "clock_wall" in impure_uses("dispatcher_store")
    assert not impure_uses(library)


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


def test_the_plots_show_the_figures_of_the_page():
    """If this fails, run bench/plot.py."""
    def labels(name):
        return re.findall(r">([\d.]+)</text>", (SOURCE / "docs/images" / name).read_text())

    page = (SOURCE / "docs/performance.md").read_text()
    ratios = re.findall(r"\| ([\d.]+) \|$", page.partition("\n## ")[0], re.M)
    assert len(ratios) >= 12 and labels("ratios.svg")[-len(ratios):] == ratios

    programs = re.findall(r"on the uneven cluster, under `--auto` (.*)", page)
    seconds = [each for way in zip(*(re.findall(r"([\d.]+) s\b", row) for row in programs))
               for each in way]
    assert len(seconds) == 16 and labels("programs.svg")[-16:] == seconds


def test_the_command_in_the_readme_compresses_files(local):
    [command] = re.findall(r"^vagus run .*", (SOURCE / "README.md").read_text(), re.M)
    (local.folder / "two words.txt").write_text("content")
    local.run("sh", "-c", command)
    assert local.run("zcat", "two words.gz").stdout == "content"
