#include "unit.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ring/ring.h"

struct ends {
    struct ring *writer, *reader;
    uint8_t *memory; /* as a faulty peer would see it */
    size_t size;
};

static struct ends open_ends(void)
{
    int memory = ring_memory_create();
    struct ends ends = {ring_create(memory, true), ring_create(memory, false),
                        .size = lseek(memory, 0, SEEK_END)};

    ends.memory = mmap(NULL, ends.size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    assert_true(ends.writer && ends.reader && ends.memory != MAP_FAILED);
    assert_int_equal(ftruncate(memory, 0), -1);
    close(memory);
    return ends;
}

static void close_ends(const struct ends *ends)
{
    ring_destroy(ends->writer);
    ring_destroy(ends->reader);
    munmap(ends->memory, ends->size);
}

static size_t put(struct ring *ring, const void *bytes, size_t size)
{
    return ring_write(ring, &(struct iovec){(void *)bytes, size}, 1);
}

static size_t drain(struct ring *ring)
{
    const uint8_t *bytes;
    size_t total = 0;

    for (ssize_t size; (size = ring_peek(ring, &bytes)) > 0; total += size)
        ring_consume(ring);
    return total;
}

TEST(bytes_come_out_as_they_went_in)
{
    enum { TOTAL = 12 * RING_SIZE };
    static const size_t longest[] = {60, 2000, RING_SIZE};
    static uint8_t stream[TOTAL + 2 * RING_SIZE];
    unsigned short seed[3] = {1, 2, 3};
    struct ends ends = open_ends();
    size_t written = 0, read = 0;

    for (size_t i = 0; i < sizeof stream; i++)
        stream[i] = nrand48(seed) >> 8;
    while (written < TOTAL) {
        size_t head = nrand48(seed) % 17, body = nrand48(seed) % longest[nrand48(seed) % 50 / 24];
        struct iovec parts[] = {{stream + written, head}, {stream + written + head, body}};
        const uint8_t *bytes;

        written += ring_write(ends.writer, parts, 2);
        for (ssize_t size; nrand48(seed) % 2 && (size = ring_peek(ends.reader, &bytes)) != 0;
             read += size) {
            assert_in_range(size, 1, written - read);
            assert_memory_equal(bytes, stream + read, size);
            ring_consume(ends.reader);
        }
    }
    assert_int_equal(read + drain(ends.reader), written);
    close_ends(&ends);
}

/* The first message has, where the second record of the next lap will lie, that record's stamp. */
TEST(an_old_message_is_never_taken_for_a_record)
{
    enum { LINE = 64, RECORD_HEADER = 8 };
    uint32_t forged[2 * LINE / sizeof(uint32_t)] = {0};
    uint32_t *record = &forged[(LINE - RECORD_HEADER) / sizeof *forged];
    struct ends ends = open_ends();

    record[0] = htole32((RING_SIZE + LINE) | 1);
    record[1] = htole32(5);
    put(ends.writer, forged, 2 * LINE - RECORD_HEADER);
    drain(ends.reader);
    for (size_t position = (size_t)2 * LINE; position <= RING_SIZE; position += LINE) {
        assert_int_equal(put(ends.writer, "x", 1), 1);
        assert_int_equal(drain(ends.reader), 1);
    }
    close_ends(&ends);
}

TEST(only_an_end_that_does_not_poll_is_woken)
{
    static const uint8_t plenty[2 * RING_SIZE];
    struct ends ends = open_ends();

    put(ends.writer, "x", 1);
    assert_true(ring_must_wake(ends.writer));
    assert_false(ring_must_wake(ends.writer));
    ring_set_polling(ends.reader, true);
    assert_in_range(put(ends.writer, plenty, sizeof plenty), RING_SIZE * 0.99, RING_SIZE);
    assert_false(ring_must_wake(ends.writer));
    assert_int_equal(put(ends.writer, "x", 1), 0);
    drain(ends.reader);
    assert_true(ring_must_wake(ends.reader));
    assert_int_equal(put(ends.writer, "x", 1), 1);
    close_ends(&ends);
}

TEST(a_record_that_would_leave_the_memory_is_corrupt)
{
    struct ends ends = open_ends();
    const uint8_t *bytes;

    put(ends.writer, "needle", 6);

    uint8_t *size = (uint8_t *)memmem(ends.memory, ends.size, "needle", 6) - sizeof(uint32_t);
    memset(size, 0xff, sizeof(uint32_t));
    assert_int_equal(ring_peek(ends.reader, &bytes), -1);
    close_ends(&ends);
}

TEST(memory_that_could_shrink_is_refused)
{
    int sealed = ring_memory_create(), unsealed = memfd_create("other", 0);

    assert_int_equal(ftruncate(unsealed, lseek(sealed, 0, SEEK_END)), 0);
    assert_null(ring_create(unsealed, true));
    close(sealed);
    close(unsealed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_come_out_as_they_went_in),
        cmocka_unit_test(an_old_message_is_never_taken_for_a_record),
        cmocka_unit_test(only_an_end_that_does_not_poll_is_woken),
        cmocka_unit_test(a_record_that_would_leave_the_memory_is_corrupt),
        cmocka_unit_test(memory_that_could_shrink_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
