"""Lists of arguments as people save them, and calls that are wrong. No cluster is needed."""
import pytest

BOM = b"\xef\xbb\xbf"


@pytest.fixture
def dry_run(local):
    def run(*words, **options):
        return local.run("vagus", "run", "--dry-run", *words, check=False, text=False, **options)
    return run


@pytest.mark.parametrize("content", [
    b"a\nb c\n", b"a\r\nb c\r\n", BOM + b"a\r\nb c", b"\n\na\n \t\n\r\nb c\n\n",
    BOM + b"a\n" + BOM + b"b c\n", b"a\r\r\nb c\n", b"a\rb c\r"])
def test_a_list_from_any_editor_gives_the_same_tasks(dry_run, local, content):
    (local.folder / "list").write_bytes(content)
    assert dry_run("echo", "::::", "list").stdout == b"echo a\necho 'b c'\n"
    assert dry_run("echo", input=content).stdout == b"echo a\necho 'b c'\n"


def test_with_nul_every_byte_is_data(dry_run):
    assert dry_run("-0", "echo", input=b"a\r\0\0\xff\n\0").stdout == \
        b"echo 'a\r'\necho ''\necho '\xff\n'\n"


@pytest.mark.parametrize("content, message", [
    ("a\nb\n".encode("utf-16"), b"list:1: a NUL byte"),
    (b"a\r\n" + b"x" * 200_000 + b"\n", b"list:2: the line is over the limit"),
], ids=["utf-16", "long"])
def test_a_fault_in_a_file_shows_before_any_task(dry_run, local, content, message):
    (local.folder / "list").write_bytes(content)
    result = dry_run("echo", "::::", "list")
    assert (result.returncode, result.stdout) == (2, b"")
    assert message in result.stderr


def test_too_many_combinations_are_refused_at_once(dry_run):
    result = dry_run("echo", *[":::", *"0123456789"] * 8)
    assert result.returncode == 2
    assert b"100000000 tasks, over the limit" in result.stderr


def test_a_job_log_that_was_cut_off_resumes_with_that_task(dry_run, local):
    (local.folder / "log").write_bytes(
        b"Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\r\n"
        b"1\t:\t1.0\t0.1\t0\t0\t0\t0\techo a\r\n\r\n2\t:\t1.")
    assert dry_run("--joblog", "log", "--resume", "echo", ":::", "a", "b").stdout == b"echo b\n"


@pytest.mark.parametrize("words, message", [
    ("run --bogus true", "unknown option --bogus"),
    ("run -j many true", '-j: "many"'),
    ("run --mem lots true", '--mem: "lots"'),
    ("run --policy best true", "adaptive, wrr, pull or static"),
    ("run --halt later true", "now,fail=1"),
    ("run echo {%} ::: a", "there is no {%}"),
    ("run echo {=s/a/b/=} ::: a", "there is no {= Perl =}"),
    ("run --resume true", "--joblog"),
    ("run true :::: missing", "cannot read missing: No such file"),
    ("run --stage /etc/passwd true", "not below the current folder"),
    ("run --joblog /etc/passwd --resume true", "/etc/passwd:1: this is no line of a job log"),
    ("run --dir nowhere true ::: 1", "no dispatcher answers at nowhere/control.sock"),
    ("submit --array 5-1 true", "not a rising list"),
    ("submit --array 0-99999999 true", "over the limit"),
    ("submit --array 1-2 true ::: a", "exclude each other"),
    ("submit --after= true", "the list is empty"),
    ("submit", "there is no script in standard input"),
    ("submit true", "no cluster found"),
    ("cancel", "name jobs"),
    ("cancel 1 x", '"x" is not a job'),
    ("wait 1.2", '"1.2" is not a job'),
    ("kill -s NOPE 1", '"NOPE" is not a signal'),
    ("kill -99 1", '"99" is not a signal'),
    ("logs 1 2", 'unexpected argument "2"'),
    ("exec", "name a command"),
    ("drain", "name a node"),
    ("ps", "no cluster found"),
    ("frobnicate", "is not a command"),
])
def test_a_wrong_call_names_its_fault(local, words, message):
    result = local.run("vagus", *words.split(), check=False)
    assert result.returncode == 2
    assert message in result.stderr
