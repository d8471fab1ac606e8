"""Lists of arguments as people save them, and calls that are wrong. No cluster is needed."""
import csv
import io
import random
import shlex

import pytest

BOM = b"\xef\xbb\xbf"
HEADING = b"Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand"
ROW = b"1\t:\t1.0\t0.1\t0\t0\t0\t0\techo a"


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
    ("a\nb\n".encode("utf-16"), b"list:1: a NUL byte"), (b"a\r\nb\0\n", b"list:2: a NUL byte")])
def test_a_fault_in_a_file_shows_before_any_task(dry_run, local, content, message):
    (local.folder / "list").write_bytes(content)
    result = dry_run("echo", "::::", "list")
    assert (result.returncode, result.stdout) == (2, b"")
    assert message in result.stderr


@pytest.mark.parametrize("options, content", [
    ("--csv", b'a,b c\n"d,""e""",5" f\n'),
    ("--csv", BOM + b'"a","b c"\r\n,\r\n "d,""e""" , "5"" f"\r\n,\r\n'),
    ("--csv --colsep ; --skip-first-line", b'\n"x\ny";z\ra;b c\r"d,""e""";5" f'),
    ("--csv --colsep \\t", b'a\tb c\n"d,""e"""\t5" f\n'),
    ("--csv", BOM + b'sep=;\r\na;b c\r\n"d,""e""";5" f'),
    ("--csv --skip-first-line", b'"SEP=|"|\nx|y\na|b c\n|\n"d,""e"""|5" f'),
    ("--colsep \\|", b'a | b c\r\n|\r\nd,"e"|5" f\r\n'),
])
def test_a_table_from_any_spreadsheet_gives_the_same_tasks(dry_run, local, options, content):
    (local.folder / "table").write_bytes(content)
    for result in (dry_run(*options.split(), "p {2} {1}", "::::", "table"),
                   dry_run(*options.split(), "p {2} {1}", input=content)):
        assert (result.stdout, result.stderr) == (b"p 'b c' a\np '5\" f' 'd,\"e\"'\n", b"")


@pytest.mark.parametrize("options, content", [
    ([], b"file\tn\tN\nd/a.c\t1\t2\n"), (["--csv"], BOM + b'\r\nN, n ,"FILE"\r\n2,1,d/a.c\r\n'),
    (["--csv"], b"sep=;\nnote;n;;File;N\nx;1;;d/a.c;2"),
    (["--csv"], BOM + b';;;\r\nn;"size,\nin m";File;N\r\n1;2,5;d/a.c;2\r\n;;;\r\n'),
    (["--csv"], b'a, b; c\t"file"\tn\tN\n"x\n"\td/a.c\t1\t2\n'),
    (["--csv"], b"a;b;c;d;e,file,n,N\n;;;;,d/a.c,1,2\n")])
def test_a_heading_names_the_columns_in_any_order(dry_run, local, options, content):
    (local.folder / "table").write_bytes(content)
    words = ["--header", ":", *options, "p {file} {file/.} {n}-{N} ${n} {a,b} {#}"]
    for result in (dry_run(*words, "::::", "table"), dry_run(*words, input=content),
                   dry_run(*words, ":::", "other", "x", "::::", "table")):
        assert (result.stdout, result.stderr) == (b"p d/a.c a 1-2 ${n} {a,b} 1\n", b"")


@pytest.mark.parametrize("content, printed, message", [
    (b"My plan,\ncity,runs\na,1\n", b"", b'{city} names no column: the heading has "My plan"'),
    (b"city|runs\na|1\n", b"", b'the heading has "city|runs"; check --colsep'),
    (b"city;runs;city\na;1;b\n", b"", b'more than one column "city"'),
    (b"", b"", b"the heading has none"),
    (b"city,city\na,b\n", b"", b'more than one column "city"'),
    (b"city,run\na,1\n", b"p a {runs}\n", b"warning: {runs} names no column"),
    (b"city,runs\na\n", b"p a \n", b"uses column 2, but task 1 has only 1")])
def test_a_heading_that_does_not_fit_the_command_is_reported(dry_run, content, printed, message):
    result = dry_run("--csv", "--header", ":", "p {city} {runs}", input=content)
    assert (result.returncode, result.stdout) == (0 if printed else 2, printed)
    assert message in result.stderr


def test_blanks_around_a_line_stay_and_are_reported_once(dry_run):
    content = b"a\nb \n c\n"
    result = dry_run("p", input=content)
    assert result.stdout == b"p a\np 'b '\np ' c'\n"
    assert result.stderr.count(b"\n") == 1 and b'"b " keeps the blanks' in result.stderr
    for words in ["--trim=n", "p"], ["--trim=lr", "p"], ["-0", "p"], [], ["p", ":::", " ", ""]:
        assert dry_run(*words, input=content).stderr == b""


def test_csv_gives_back_the_cells_that_python_wrote(dry_run):
    draw = random.Random(1)
    rows = [["x", *("".join(draw.choices('ab,"\n\r ;é', k=draw.randrange(6))) for _ in range(3))]
            for _ in range(200)]
    table = io.StringIO()
    csv.writer(table, quoting=csv.QUOTE_ALL).writerows(rows)
    printed = dry_run("--csv", "p", input=table.getvalue().encode()).stdout.decode()
    assert shlex.split(printed) == [word for row in rows for word in ["p", *row]]


def test_an_open_quote_is_refused_with_its_line(dry_run):
    result = dry_run("--csv", "p", input=b'"a\nb",c\n"d,e\nf,g\n')
    assert result.returncode == 2
    assert b"standard input:3: a cell's quote is not closed" in result.stderr


def test_a_wrong_separator_is_reported_once(dry_run):
    result = dry_run("--csv", "p {1} {3}", input=b"a;b;c\nd;e;f\n")
    assert result.stderr.count(b"uses column 3") == 1
    assert b"task 1 has only 1" in result.stderr


@pytest.mark.parametrize("content, printed, message", [
    (BOM + HEADING.lower() + b"\r\n" + ROW + b"\r\n", b"echo b\n", b""),
    (HEADING + b"\n" + ROW + b" 'Seq\tHost\t'\n", b"echo b\n", b""),
    (HEADING + b"\n2147483647" + ROW[1:] + b"\n" + ROW, b"echo b\n", b""),
    (HEADING + b"\r" + ROW + b"\r", b"", b"log:1: this is no line of a job log"),
    (HEADING.replace(b"\t", b",") + b"\n", b"", b"fields, with tabs between"),
    (HEADING + b"\n1\t:\t0\t0\t0\t0\tN/A\t0\tx\n", b"", b'Exitval: "N/A"'),
], ids=["windows", "heading in a command", "array", "cr", "commas", "text"])
def test_an_edited_job_log_resumes_or_is_refused(dry_run, local, content, printed, message):
    (local.folder / "log").write_bytes(content)
    result = dry_run("--joblog", "log", "--resume", "echo", ":::", "a", "b")
    assert result.stdout == printed
    assert message in result.stderr


def test_a_job_log_that_was_cut_off_resumes_with_that_task(dry_run, local):
    (local.folder / "log").write_bytes(HEADING + b"\r\n" + ROW + b"\r\n\r\n2\t:\t1.")
    assert dry_run("--joblog", "log", "--resume", "echo", ":::", "a", "b").stdout == b"echo b\n"


@pytest.mark.parametrize("words, message", [
    ("run --bogus true", "unknown option --bogus"),
    ("run -j many true", '-j: "many"'),
    ("run --mem lots true", '--mem: "lots"'),
    ("run --policy best true", "adaptive, wrr, pull or static"),
    ("run --halt later true", "now,fail=1"),
    ("run echo {%} ::: a", "there is no {%}"),
    ("run echo {=s/a/b/=} ::: a", "there is no {= Perl =}"),
    ("run --trim both true", '--trim: "both"'),
    ("run --csv --colsep ;+ true", "--colsep is one byte"),
    ("run --header echo {a}", '--header takes a colon after it, not "echo"'),
    ("run --resume true", "--joblog"),
    ("run true :::: missing", "cannot read missing: No such file"),
    ("run --stage /etc/passwd true", "not below the current folder"),
    ("run --joblog /etc/passwd --resume true", "/etc/passwd:1: this is no line of a job log"),
    ("run --dir nowhere true ::: 1", "no dispatcher answers at nowhere/control.sock"),
    ("submit --array 5-1 true", "not a rising list"),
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
    ("help frobnicate", '"frobnicate" is not a command'),
])
def test_a_wrong_call_names_its_fault(local, words, message):
    result = local.run("vagus", *words.split(), check=False)
    assert result.returncode == 2
    assert message in result.stderr
