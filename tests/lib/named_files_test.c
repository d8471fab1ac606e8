#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/client/named_files.h"

static const char *const NAMES[] = {"one", "ten", "it's 100", "tool"};

#define LIST(text) ((struct string_list){text, sizeof(text)})

TEST(arguments_and_words_name_regular_files_in_the_folder)
{
    char folder[] = "/tmp/named-XXXXXX", path[64];
    int at = open(mkdtemp(folder), O_DIRECTORY);
    Pb__JobSpec spec = {MESSAGE(job_spec), .folder = folder, .command = "./tool ten {}"};

    for (int i = 0, size = 1; i < 4; i++, size *= 10) {
        int file = openat(at, NAMES[i], O_CREAT | O_WRONLY, 0600);

        assert_int_equal(ftruncate(file, size), 0);
        close(file);
    }
    assert_int_equal(named_files_size(&spec, LIST("one\0it's 100")), 101);
    assert_int_equal(named_files_size(&spec, LIST("absent\0.\0\0/dev/null\0--in=ten")), 10);
    int length = snprintf(path, sizeof path, "%s/one", folder);
    assert_int_equal(named_files_size(&spec, (struct string_list){path, (size_t)length + 1}), 1);

    spec.command = "";
    assert_int_equal(named_files_size(&spec, LIST("./tool <one | tool \"it's 100\" >> ten")), 101);
    spec.flags = JOB_LITERAL;
    spec.command = "./tool 'ten' it\\'s\\ 100;tool 'unclosed";
    assert_int_equal(named_files_size(&spec, LIST("one")), 111);

    for (int i = 0; i < 4; i++)
        unlinkat(at, NAMES[i], 0);
    close(at);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_and_words_name_regular_files_in_the_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
