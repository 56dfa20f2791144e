// Debian's libqoi-dev
#include <stddef.h>
#define QOI_NO_STDIO
#define QOI_MALLOC(size) ((size) < 1 << 16 ? malloc(size) : NULL)
#define QOI_FREE free
#define QOI_IMPLEMENTATION
#include <qoi.h>

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t count) {
    qoi_desc header;
    int size;
    void *pixels = qoi_decode(bytes, count, &header, 0);
    free(pixels ? qoi_encode(pixels, &header, &size) : NULL);
    free(pixels);
    return 0;
}
