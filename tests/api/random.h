/* Seeded random numbers, one sequence to a thread. STRESS_SEED chooses other sequences. */
#include "harness.h"
#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 4 };

static _Thread_local unsigned short sequence[3];
static void (*thread_body)(void);

static inline unsigned below(unsigned limit) { return nrand48(sequence) % limit; }

static inline void *seeded_thread(void *number)
{
    const char *seed = getenv("STRESS_SEED");
    sequence[1] = (intptr_t)number;
    sequence[2] = seed ? atoi(seed) : 1;
    thread_body();
    return NULL;
}

static inline void on_every_thread(void (*body)(void))
{
    pthread_t threads[THREADS];
    thread_body = body;
    for (intptr_t i = 0; i < THREADS; i++)
        TRUE(!pthread_create(&threads[i], NULL, seeded_thread, (void *)i));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
