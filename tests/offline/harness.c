// Calls a kernel's shared object for each group of a range, with no driver.
//
//     harness OBJECT SYMBOL ARGUMENTS GX GY GZ LX LY LZ [OFFSET FILE]...
//
// ARGUMENTS holds the argument block. Each FILE is a buffer, whose address goes at OFFSET in it.

#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// As in cleat-abi's launch.rs. These kernels read none of the later fields.
struct launch {
    uint64_t offset[3], global[3], local[3], groups[3], dimensions, later[32];
};
struct tile {
    uint64_t first[3], size[3], group[3];
};
typedef void entry(const void *, const struct launch *, const struct tile *, void *);

enum { SCRATCH = 32 << 20, MARGIN = 8192 };

static char *map(const char *path) {
    int file = open(path, O_RDWR);
    char *bytes = mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED) {
        perror(path);
        exit(1);
    }
    return bytes;
}

int main(int count, char **words) {
    void *library = dlopen(words[1], RTLD_NOW);
    entry *kernel = library ? (entry *)dlsym(library, words[2]) : 0;
    if (!kernel)
        return fprintf(stderr, "%s\n", dlerror()), 1;
    char *arguments = map(words[3]), *scratch = aligned_alloc(128, SCRATCH);
    for (int at = 10; at + 1 < count; at += 2) {
        char *buffer = map(words[at + 1]);
        memcpy(arguments + atoi(words[at]), &buffer, sizeof buffer);
    }

    struct launch launch = {.dimensions = 3};
    uint64_t groups = 1;
    for (int d = 0; d < 3; d++) {
        launch.global[d] = atol(words[4 + d]);
        launch.local[d] = atol(words[7 + d]);
        groups *= launch.groups[d] = launch.global[d] / launch.local[d];
    }
    for (uint64_t number = 0; number < groups; number++) {
        struct tile tile;
        for (uint64_t d = 0, rest = number; d < 3; rest /= launch.groups[d++]) {
            tile.group[d] = rest % launch.groups[d];
            tile.size[d] = launch.local[d];
            tile.first[d] = tile.group[d] * tile.size[d];
        }
        kernel(arguments, &launch, &tile, scratch + MARGIN);
    }
    return 0;
}
