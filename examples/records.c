/* Three mistakes are planted here. `gexplore fuzz examples/records.c` needs no harness to find them. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum unit { GRAMS, OUNCES = 28 };

struct parcel {
    enum unit unit;
    const int *weights;
    size_t count;
};

/* A record is "REC1", a byte for the name's length, and the name. Returns that length, or -1. */
int read_name(const uint8_t *record, size_t size) {
    char name[16];
    if (size < 5 || memcmp(record, "REC1", 4) != 0 || record[4] > size - 5) return -1;
    memcpy(name, record + 5, record[4]);
    name[record[4]] = '\0';
    return (int)strlen(name);
}

/* In grams. A weight of 9999 means "as the next one". */
long heaviest(const struct parcel *parcel) {
    long most = 0;
    for (size_t at = 0; at < parcel->count; at++) {
        long weight = parcel->weights[at] == 9999 ? parcel->weights[at + 1] : parcel->weights[at];
        if (weight > most) most = weight;
    }
    return parcel->unit == OUNCES ? most * OUNCES : most;
}

int is_comment(const char *line) {
    char *copy = strdup(line);
    int found = copy[0] == '#';
    if (strncmp(copy, "REM ", 4) == 0) free(copy);
    found |= copy[0] == 'R';
    free(copy);
    return found;
}
