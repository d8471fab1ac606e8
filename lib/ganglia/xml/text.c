#include "ganglia/xml/text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A byte from 0x80 up stands as the character of its number, and one below as that plus 0x100. */
enum { LOW_BYTE_BASE = 0x100 };

#define EVERY_BYTE(byte) (0x0101010101010101ULL * (byte))

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static bool is_ordinary(uint8_t byte)
{
    return byte >= ' ' && byte < 0x80 && byte != '&' && byte != '<';
}

/* Eight at a time: a subtraction borrows into the top bit of a byte that is below the amount. */
static bool are_ordinary(uint64_t bytes)
{
    uint64_t marks = bytes | (bytes - EVERY_BYTE(' ')) |
                     ((bytes ^ EVERY_BYTE('&')) - EVERY_BYTE(1)) |
                     ((bytes ^ EVERY_BYTE('<')) - EVERY_BYTE(1));

    return (marks & EVERY_BYTE(0x80)) == 0;
}

static uint8_t mark_before(const struct disguise *disguise, const uint8_t *start, const uint8_t *at)
{
    while (at > start)
        if (!is_space(*--at))
            return *at;
    return disguise->last_mark;
}

/* Ganglia has no text between its tags, so a '<' after anything else is inside a value. */
static bool opens_tag(uint8_t mark)
{
    return mark == '>' || mark == '[' || mark == 0;
}

size_t text_disguise(struct disguise *disguise, const uint8_t *bytes, size_t size, uint8_t *out)
{
    const uint8_t *end = bytes + size;
    uint8_t *put = out;

    for (const uint8_t *next = bytes; next < end; next++) {
        for (uint64_t word; (size_t)(end - next) > sizeof word;
             next += sizeof word, put += sizeof word) {
            memcpy(&word, next, sizeof word);
            if (!are_ordinary(word))
                break;
            memcpy(put, &word, sizeof word);
        }
        while (next + 1 < end && is_ordinary(*next))
            *put++ = *next++;

        if (is_ordinary(*next) || is_space(*next) ||
            (*next == '<' && opens_tag(mark_before(disguise, bytes, next)))) {
            *put++ = *next;
        } else {
            unsigned character = *next < 0x80 ? LOW_BYTE_BASE + *next : *next;

            *put++ = (uint8_t)(0xc0 | character >> 6);
            *put++ = (uint8_t)(0x80 | (character & 0x3f));
        }
    }
    disguise->last_mark = mark_before(disguise, bytes, end);
    return (size_t)(put - out);
}

/* Reads what follows an '&'. Returns the byte that it names and moves past it, or returns '&'. */
static char read_reference(const uint8_t **next, const uint8_t *end)
{
    static const struct {
        const char *name;
        char byte;
    } entities[] = {{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
    char name[12] = "";
    size_t left = (size_t)(end - *next);
    const uint8_t *semicolon = memchr(*next, ';', left < sizeof name ? left : sizeof name);
    unsigned long byte = 0;

    if (!semicolon)
        return '&';
    memcpy(name, *next, (size_t)(semicolon - *next));
    for (size_t i = 0; i < sizeof entities / sizeof *entities; i++)
        if (strcmp(name, entities[i].name) == 0)
            byte = (unsigned long)entities[i].byte;
    if (name[0] == '#') {
        char *rest;

        byte = name[1] == 'x' ? strtoul(name + 2, &rest, 16) : strtoul(name + 1, &rest, 10);
        byte = *rest ? 0 : byte;
    }
    if (byte == 0 || byte > UINT8_MAX)
        return '&';
    *next = semicolon + 1;
    return (char)byte;
}

char *text_restore(const uint8_t *value, const uint8_t *end, char *out)
{
    while (value < end) {
        uint8_t byte = *value++;

        if (byte >= 0x80 && value < end) {
            byte = (uint8_t)(byte << 6 | (*value++ & 0x3f));
            if (byte == '&')
                byte = (uint8_t)read_reference(&value, end);
            if (byte == 0)
                byte = '?';
        }
        *out++ = (char)byte;
    }
    *out++ = '\0';
    return out;
}
