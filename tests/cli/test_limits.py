"""Each limit of a command line admits its own value, and refuses the next. No cluster is needed."""
import pytest


@pytest.fixture
def check(local):
    """`call(n)` gives the words of a call that has n of something."""
    def run(call, limit, admitted=""):
        fits, over = [local.run("vagus", *call(count), check=False) for count in (limit, limit + 1)]
        assert admitted in fits.stderr and fits.returncode == (2 if admitted else 0)
        assert over.returncode == 2 and over.stdout == ""
        return over.stderr
    return run


@pytest.fixture
def file(local):
    def write(text):
        (local.folder / "file.txt").write_text(text)
        return "file.txt"
    return write


def dry_run(*words):
    return "run", "--dry-run", *words


def test_lists(check):
    assert "at most 64 lists" in check(lambda n: dry_run("echo", *[":::", "a"] * n), 64)


def test_a_line_of_a_list(check, file):
    refusal = check(lambda n: dry_run("echo", "::::", file("a\n" + "x" * (n - 1))), 120 << 10)
    assert "file.txt:2: the line is over the limit of 122880 bytes" in refusal


def test_the_names_of_a_heading(check, file):
    refusal = check(lambda n: dry_run("--header=:", "p", "::::", file("\t".join("a" * n))), 4096)
    assert "over the limit of 4096 columns" in refusal


def test_a_command_with_its_arguments(check):
    refusal = check(lambda n: dry_run("{}{}" + " " * (n - 120_000), ":::", "x" * 60_000), 131_071)
    assert "over 131071 bytes" in refusal


def test_a_script(check, file):
    refusal = check(lambda n: ["submit", file("#" * n)], 1 << 20, "no cluster found")
    assert "1048576 bytes" in refusal


def test_a_line_of_options_in_a_script(check, file):
    refusal = check(lambda n: ["submit", file("#VAGUS --name ".ljust(n, "x") + "\ntrue\n")], 4096,
                    "no cluster found")
    assert "line 1: the options are over the limit of 4096 bytes" in refusal


def test_a_line_of_a_job_log(check, file):
    def call(size):
        log = file("1\t:\t0\t0\t0\t0\t0\t0\t".ljust(size - 1, "x") + "\n")
        return dry_run("--joblog", log, "--resume", "echo", ":::", "a")

    assert "file.txt:1: this is no line of a job log: it is over the limit" in check(call, 1 << 20)


@pytest.mark.parametrize("option, limit", [
    ("--array=1-{}", 10_000_000), ("--array={}", 2 ** 31 - 1), ("--cpus={}", 4096),
    ("--priority={}", 1_000_000), ("--priority=-{}", 1_000_000)])
def test_a_number(check, option, limit):
    refusal = check(lambda n: ["submit", option.format(n), "true"], limit, "no cluster found")
    assert str(limit) in refusal


def test_too_many_combinations_are_refused_at_once(local):
    result = local.run("vagus", *dry_run("echo", *[":::", *"0123456789"] * 8), check=False)
    assert result.returncode == 2
    assert "100000000 tasks, over the limit" in result.stderr


def test_too_many_lines_are_refused_before_any_task(local, file):
    result = local.run("vagus", *dry_run("echo", "::::", file("a\n" * 10_000_001)), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "more than the 10000000 arguments" in result.stderr


@pytest.mark.parametrize("words", ["submit", "run --dry-run echo",
                                   "run --joblog /dev/stdin --resume echo ::: a"])
def test_an_endless_line_is_refused(local, words):
    result = local.run("sh", "-c", f"tr '\\0' x </dev/zero | vagus {words}", check=False)
    assert result.returncode == 2
    assert "over the limit" in result.stderr
