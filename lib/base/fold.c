#include "base/fold.h"

#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t unicode; /* set once */

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Moves `text` past one character. Returns the size of its lower case. */
static size_t fold_character(const char **text, char lower[MB_LEN_MAX])
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    wchar_t character;
    size_t size = 1;

    pthread_once(&once, load_unicode);

    locale_t usual = uselocale(unicode);
    size_t taken = mbrtowc(&character, *text, strnlen(*text, MB_LEN_MAX), &(mbstate_t){0});
    if (taken <= MB_LEN_MAX) {
        size = wcrtomb(lower, (wchar_t)towlower((wint_t)character), &(mbstate_t){0});
        *text += taken;
    } else {
        lower[0] = *(*text)++;
    }
    uselocale(usual);
    return size;
}

char *fold_case(const char *text, char *folded, size_t size)
{
    char *end = folded, *last = folded + size - 1, lower[MB_LEN_MAX];

    while (*text && end < last) {
        if ((unsigned char)*text < 0x80) {
            *end++ = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
            text++;
            continue;
        }

        size_t length = fold_character(&text, lower);
        if (length > (size_t)(last - end))
            break;
        end = mempcpy(end, lower, length);
    }
    *end = '\0';
    return folded;
}
