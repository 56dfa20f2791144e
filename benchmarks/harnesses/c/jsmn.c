// Debian's libjsmn-dev
#include <stddef.h>
#define JSMN_STRICT
#include <jsmn.h>

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t count) {
    static jsmntok_t found[64];
    jsmn_parser state;
    jsmn_init(&state);
    jsmn_parse(&state, (const void *)bytes, count, found, sizeof found / sizeof *found);
    return 0;
}
