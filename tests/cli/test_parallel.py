"""The same words, given to `vagus run` and to GNU parallel."""
import pytest

from harness.peers import peer

PATHS = ["a.txt", "dir/b.tar.gz", "dir.d/c", "/d", ".rc", "e f/g h.i", "j/", "../k.l", "m."]
AWKWARD = ["two  words", "it's", '"quoted"', "$(touch hacked)", "`touch hacked`", "*", "a;b", "~",
           "back\\slash", "-n", "naïve 日本", "{}", "", "#", "a=b"]
SHOW = "printf '<%s>'"


@pytest.fixture
def parallel(user):
    def run(*arguments, **options):
        return user.cluster.host.run(
            "env", f"HOME={user.cluster.host.folder}", "SHELL=/bin/sh", "PARALLEL_SHELL=/bin/sh",
            *peer("parallel"), "--will-cite", *arguments, cwd=user.folder, check=False, **options)
    return run


@pytest.mark.parametrize("words", [
    [SHOW, "{} {.} {/} {//} {/.} {#}; echo", ":::", *PATHS],
    [SHOW, ":::", *AWKWARD],
    [SHOW, "x{}y", ":::", *AWKWARD],
    ["echo", ":::", "a", "b", ":::", "1", "2", "3", ":::", "x", "y"],
    ["echo {2} {1/.} {-1} {1//}", ":::", "p/a.c", "q/b.c", ":::", "1", "2"],
    ["echo", ":::", "a", "b", "c", ":::+", "1", "2", ":::", "x", "y"],
    ["--link", "echo", ":::", "a", "b", "c", ":::", "1", "2"],
    ["echo", "::::", "letters", "digits", ":::", "z"],
    ["echo", "::::", "letters", "::::+", "digits"],
    ["-a", "letters", "-a", "digits", "echo {2}{1}"],
    ["-N", "2", "echo {2}-{1}", ":::", "a", "b", "c", "d"],
    ["-N0", "echo same", ":::", "a", "b"],
    ["--colsep", "\\t", "echo {2}:{1}", "::::", "table"],
    ["--header", ":", "echo {b c} {a}", ":::", "a\tb c", "1\t2", "3\t4"],
    ["--header", ":", "echo {n}: {file/.} in {file//}", ":::", "file", *PATHS, ":::", "n", "1"],
    ["--header", ":", "echo", "::::", "letters", "digits"],
    ["--skip-first-line", "echo", "::::", "letters"],
    ["--trim", "r", SHOW, ":::", " a ", "b\t"],
    ["--trim", "lr", SHOW, ":::", " a b "],
    ["--trim", "n", "--colsep", ",", SHOW, ":::", " a , b"],
    ["--tag", "echo {}; echo again", ":::", "a b", "c", ":::", "1", "2"],
    ["-q", "printf", "%s | %s\\n", "a  b", "{}", ":::", "c d"],
    ["--gnu", "--no-notice", "--will-cite", "--max-procs", "1", "--halt-on-error", "never",
     "--linebuffer", "echo", ":::", "a", "b"],
    [":::", "echo one", "echo two | tr o 0"],
    ["--dry-run", "gzip < {} > {.}.gz", ":::", "a.txt", "b c.txt", "it's.txt"],
], ids=lambda words: " ".join(words)[:40])
def test_the_output_is_the_same(user, parallel, words):
    (user.folder / "letters").write_text("a\nb c\n")
    (user.folder / "digits").write_text("1\n2\n")
    (user.folder / "table").write_text("a\t1\nb c\t2\n")
    expected = parallel("-k", *words).stdout
    assert expected
    assert user("run", "-k", *words).stdout == expected
    assert not (user.folder / "hacked").exists()


@pytest.mark.parametrize("option, text", [([], " a \nb c\nlast"), (["-0"], "a\nb\0 c\0"),
                                          (["-d", ","], "a,b c,d")])
def test_standard_input_is_split_the_same(user, parallel, option, text):
    expected = parallel("-k", *option, SHOW, input=text).stdout
    assert expected
    assert user("run", "-k", *option, SHOW, input=text).stdout == expected


@pytest.mark.parametrize("rule, status", [("now,fail=1", 1), ("soon,fail=2", 1),
                                          ("now,success=2", 0), ("soon,done=3", 1),
                                          ("soon,fail=30%", 1)])
def test_halt_stops_after_the_same_task(user, parallel, rule, status):
    words = ["-k", "-j1", "--halt", rule, "echo {#}; exit {}", ":::", *"0110101000"]
    ours = user("run", *words, status=status)
    assert ours.stdout == parallel(*words).stdout
    assert len(ours.stdout.split()) < 10


def log_of(path):
    """The heading, and the fields that do not depend on where and when."""
    heading, *rows = [line.split("\t") for line in path.read_text().splitlines()]
    assert all(float(row[2]) > 1e9 and float(row[3]) >= 0 for row in rows)
    return heading, sorted((row[0], *row[4:]) for row in rows)


def test_the_job_log_is_the_same(user, parallel):
    words = ["--timeout", "4", ":::", "echo hello", "exit 3", "kill -9 $$", "sleep 60"]
    ours = user.start("run", "--joblog", "ours", *words)
    parallel("-j4", "--joblog", "theirs", *words)
    assert ours.wait() == 1

    # The parallel of Debian 13 repeats the signal in the exit value.
    theirs = user.folder / "theirs"
    theirs.write_text(theirs.read_text().replace("\t137\t9\t", "\t0\t9\t"))
    assert log_of(user.folder / "ours") == log_of(theirs)


@pytest.mark.parametrize("option, expected", [("--resume", "d e"), ("--resume-failed", "b d e")])
def test_each_resumes_from_the_log_of_the_other(user, parallel, option, expected):
    first = ["test {} != b", ":::", *"abc"]
    second = ["-k", option, "echo", ":::", *"abcde"]
    parallel("--joblog", "theirs", *first)
    user("run", "--joblog", "ours", *first, status=1)
    assert user("run", "--joblog", "theirs", *second).stdout.split() == expected.split()
    assert parallel("--joblog", "ours", *second).stdout.split() == expected.split()
    assert user("run", "--joblog", "theirs", *second).stdout == ""
