/* Whatever an argument holds, and wherever its placeholder stands, real shells read it as data. */
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/template/template.h"
#include "unit.h"

enum { ARGUMENTS = 12, LONGEST = 24, OUTPUT_SIZE = 4096 };

static int expand(const char *command, const char *argument, struct pack *code)
{
    struct string_list arguments = {argument, strlen(argument) + 1};

    return template_expand(&(Pb__JobSpec){.command = command}, arguments, 1, code, NULL);
}

static void run_shell(const char *shell, const char *code, char output[OUTPUT_SIZE])
{
    char *words[] = {(char *)shell, (char *)"-c", (char *)code, NULL};
    posix_spawn_file_actions_t actions;
    size_t size = 0;
    int ends[2], status;
    pid_t child;

    require(pipe(ends) == 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    require(posix_spawnp(&child, shell, &actions, NULL, words, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    for (ssize_t got; (got = read(ends[0], output + size, OUTPUT_SIZE - 1 - size)) > 0;)
        size += (size_t)got;
    output[size] = '\0';
    close(ends[0]);
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void make_argument(unsigned *seed, char argument[OUTPUT_SIZE])
{
    static const char *const parts[] = {
        "'", "\"", "`", "\\", "$", " ",     "\n", "*",    ";",     "#",         "(",
        ")", "{}", "a", "~",  "!", "$HOME", "\t", "\xff", "END\n", "$(echo x)", "`echo x`"};
    char *end = argument;

    *end = '\0';
    for (int left = rand_r(seed) % LONGEST; left > 0; left--)
        end = stpcpy(end, parts[(size_t)rand_r(seed) % (sizeof parts / sizeof *parts)]);
}

TEST(arguments_stay_data_in_every_context)
{
    /* Each prints the argument between < and >. */
    static const char *const commands[] = {
        "printf '<%s>' {}",
        "printf '<%s>'",
        "printf %s '<{}>'",
        "printf %s \"<{}>\"",
        "printf %s \"$(printf '<%s>' {})\"",
        "printf %s \"$(printf %s \"<{}>\")\"",
        "x=`printf '<%s>' {}`; printf %s \"$x\"",
        "x=; printf %s \"<$x{}>\"",
        "# it's {}\nprintf '<%s>' {}",
        "case x in x) printf '<%s>' {};; esac",
        "head -c -1 <<END\n<{}>\nEND",
    };
    char argument[OUTPUT_SIZE], expected[OUTPUT_SIZE + 2], output[OUTPUT_SIZE];
    struct pack code = {0};
    unsigned seed = 1;

    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        for (int round = 0; round < ARGUMENTS; round++) {
            make_argument(&seed, argument);
            stpcpy(stpcpy(stpcpy(expected, "<"), argument), ">");
            assert_int_equal(expand(commands[i], argument, &code), 0);
            run_shell(round % 2 ? "dash" : "bash", (const char *)code.data, output);
            if (strcmp(output, expected) != 0)
                fail_msg("%s\nprinted %s\nand not %s", (const char *)code.data, output, expected);
        }
    }
    pack_release(&code);
}

TEST(arithmetic_takes_only_plain_arguments)
{
    struct pack code = {0};

    assert_int_equal(expand("echo $(( {} * 2 ))", "21", &code), 0);
    assert_string_equal((char *)code.data, "echo $(( 21 * 2 ))");
    assert_int_equal(expand("echo $(( {} * 2 ))", "a[$(id)]", &code), -1);
    assert_int_equal(errno, EINVAL);
    pack_release(&code);
}

TEST(the_shell_is_skipped_only_where_that_changes_nothing)
{
    static const char *const need_one[] = {"ls *", "ls $HOME", "ls > x", "cd /", "A=1 ls",
                                           "ls ~", "ls; ls",   "echo x", "",     "ls \"$x\""};
    static const char expected[] = "gzip\0-9\0it's here";
    struct pack words = {0};

    for (size_t i = 0; i < sizeof need_one / sizeof *need_one; i++)
        assert_false(template_split(need_one[i], (struct string_list){0}, &words));
    assert_true(template_split("gzip  -9 'it'\"'\"'s here'", (struct string_list){0}, &words));
    assert_int_equal(words.size, sizeof expected);
    assert_memory_equal(words.data, expected, sizeof expected);
    pack_release(&words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_stay_data_in_every_context),
        cmocka_unit_test(arithmetic_takes_only_plain_arguments),
        cmocka_unit_test(the_shell_is_skipped_only_where_that_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
