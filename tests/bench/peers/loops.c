/* The loop workloads in C, with no bounds or overflow checks. Usage: loops WORKLOAD */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static double started;

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

/* Hides a size from the compiler. */
static long opaque(long value) {
    volatile long copy = value;
    return copy;
}

static double min_double(double a, double b) { return a < b ? a : b; }
static long min_long(long a, long b) { return a < b ? a : b; }
static long max_long(long a, long b) { return a > b ? a : b; }
static long next_random(long state) { return state * 48271 % 2147483647; }

static double stencil(void) {
    long n = opaque(256);
    double *u = calloc(n * n, sizeof *u), *v = calloc(n * n, sizeof *v), check = 0;
    for (long j = 0; j < n; j++) u[j] = v[j] = 1;
    for (int sweep = 0; sweep < 4000; sweep++) {
        for (long i = 1; i < n - 1; i++)
            for (long at = i * n + 1; at < (i + 1) * n - 1; at++)
                v[at] = 0.25 * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1]) + 0.000001;
        double *old = u;
        u = v, v = old;
    }
    for (long at = 0; at < n * n; at++) check += u[at];
    return check;
}

static double dtw(void) {
    long n = opaque(1000), w = n + 1;
    double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), *cost = malloc(w * w * sizeof *cost), check = 0;
    for (long at = 0; at < w * w; at++) cost[at] = at ? 1e30 : 0;
    started = now();
    for (int round = 0; round < 100; round++) {
        for (long i = 0; i < n; i++) a[i] = sin(0.01 * i), b[i] = sin(0.013 * i + round);
        for (long i = 1; i <= n; i++)
            for (long j = 1; j <= n; j++) {
                double above = min_double(cost[(i - 1) * w + j], cost[(i - 1) * w + j - 1]);
                cost[i * w + j] = fabs(a[i - 1] - b[j - 1]) + min_double(above, cost[i * w + j - 1]);
            }
        check += cost[n * w + n];
    }
    return check;
}

typedef struct { double x, y, vx, vy; } Particle;

static void pull(Particle *p, const Particle *q) {
    double dx = q->x - p->x, dy = q->y - p->y, d2 = dx * dx + dy * dy + 1;
    double force = 0.0001 / (d2 * sqrt(d2));
    p->vx += dx * force, p->vy += dy * force;
}

static double particles(void) {
    Particle all[64], *end = all + 64;
    double check = 0;
    for (int i = 0; i < 64; i++) all[i] = (Particle){.x = i % 8, .y = i / 8};
    for (int step = 0; step < 10000; step++) {
        for (Particle *p = all; p < end; p++)
            for (Particle *q = all; q < end; q++) pull(p, q);
        for (Particle *p = all; p < end; p++) p->x += 0.001 * p->vx, p->y += 0.001 * p->vy;
    }
    for (Particle *p = all; p < end; p++) check += p->x * p->x + p->y;
    return check;
}

static long fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static double fib(void) { return fibonacci(opaque(38)); }

static long count_primes(long limit) {
    char *composite = calloc(limit, 1);
    long count = 0;
    for (long n = 2; n < limit; n++) {
        if (composite[n]) continue;
        count++;
        for (long multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
    }
    free(composite);
    return count;
}

static double sieve(void) {
    long check = 0;
    for (long round = 0; round < 100; round++) check += count_primes(1000000 + 1000 * round);
    return check;
}

static double collatz(void) {
    long limit = opaque(1500000), steps = 0;
    for (long first = 1; first < limit; first++)
        for (long n = first; n != 1; steps++) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;
}

static char *random_letters(long length, long state) {
    char *text = calloc(length + 1, 1);
    for (long i = 0; i < length; i++) text[i] = "acgt"[(state = next_random(state)) % 4];
    return text;
}

static long distance(const char *a, const char *b) {
    long rows = strlen(a), n = strlen(b), *both = malloc(2 * (n + 1) * sizeof *both);
    long *above = both, *row = both + n + 1;
    for (long j = 0; j <= n; j++) above[j] = j;
    for (long i = 0; i < rows; i++) {
        row[0] = i + 1;
        for (long j = 0; j < n; j++)
            row[j + 1] = min_long(min_long(above[j + 1] + 1, above[j] + (a[i] != b[j])), row[j] + 1);
        long *old = above;
        above = row, row = old;
    }
    long result = above[n];
    free(both);
    return result;
}

static double edit_distance(void) {
    long check = 0;
    for (long round = 1; round <= 200; round++) {
        char *a = random_letters(1000, round), *b = random_letters(900, 1000 + round);
        check += distance(a, b);
        free(a), free(b);
    }
    return check;
}

/* A hash table with linear probing. Its keys point into the text. */
typedef struct { const char *word; size_t length; long count; } Entry;
typedef struct { Entry *entries; size_t capacity, used; } Counts;

static Entry *slot_of(const Counts *counts, const char *word, size_t length) {
    uint64_t hash = 14695981039346656037u;
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)word[i]) * 1099511628211u;
    for (;; hash++) {
        Entry *entry = &counts->entries[hash & (counts->capacity - 1)];
        if (!entry->word || (entry->length == length && !memcmp(entry->word, word, length))) return entry;
    }
}

static void grow(Counts *counts) {
    Counts larger = {calloc(2 * counts->capacity, sizeof(Entry)), 2 * counts->capacity, counts->used};
    for (Entry *entry = counts->entries; entry < counts->entries + counts->capacity; entry++)
        if (entry->word) *slot_of(&larger, entry->word, entry->length) = *entry;
    free(counts->entries);
    *counts = larger;
}

static long sum_of_squared_counts(const char *text) {
    Counts counts = {calloc(8, sizeof(Entry)), 8, 0};
    for (size_t length; (length = strcspn(text += strspn(text, " "), " ")); text += length) {
        if (2 * counts.used >= counts.capacity) grow(&counts);
        Entry *entry = slot_of(&counts, text, length);
        if (!entry->word) *entry = (Entry){text, length, 0}, counts.used++;
        entry->count++;
    }
    long sum = 0;
    for (size_t i = 0; i < counts.capacity; i++) sum += counts.entries[i].count * counts.entries[i].count;
    free(counts.entries);
    return sum;
}

static double word_count(void) {
    long words = 200000, state = 1, check = 0;
    char *text = malloc(16 * words), *end = text;
    for (long i = 0; i < words; i++) {
        state = next_random(state);
        end += sprintf(end, "w%ld ", state % (1 + state / 5000 % 5000) * 7919);
    }
    started = now();
    for (int round = 0; round < 40; round++) check += sum_of_squared_counts(text);
    return check;
}

/* Sums in double, as Aner's `.at` gives a 64-bit Float. */
static void multiply(long n, const float *a, const float *b, float *out) {
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++) {
            double total = 0;
            for (long k = 0; k < n; k++) total += (double)a[i * n + k] * b[k * n + j];
            out[i * n + j] = total;
        }
}

static double naive_matmul(void) {
    long n = opaque(200);
    float *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b), *out = malloc(n * n * sizeof *out);
    double check = 0;
    for (long round = 0; round < 60; round++) {
        for (long i = 0; i < n; i++)
            for (long j = 0; j < n; j++)
                a[i * n + j] = (i + 2 * j + round) % 17 / 17.0, b[i * n + j] = (3 * i + j) % 13 / 13.0;
        multiply(n, a, b, out);
        for (long i = 0; i < n; i++) check += out[i * n + i];
    }
    return check;
}

static long best_value(long items, const long *weights, const long *values, long capacity) {
    long **best = malloc((items + 1) * sizeof *best);
    for (long i = 0; i <= items; i++) best[i] = calloc(capacity + 1, sizeof **best);
    for (long i = 0; i < items; i++)
        for (long room = 0; room <= capacity; room++)
            best[i + 1][room] =
                weights[i] > room ? best[i][room] : max_long(best[i][room], best[i][room - weights[i]] + values[i]);
    long result = best[items][capacity];
    for (long i = 0; i <= items; i++) free(best[i]);
    free(best);
    return result;
}

static double knapsack(void) {
    long weights[100], values[100], check = 0;
    for (long round = 0; round < 1500; round++) {
        for (long i = 0; i < 100; i++) weights[i] = 1 + (37 * i + round) % 61, values[i] = 1 + (53 * i + 7 * round) % 97;
        check += best_value(opaque(100), weights, values, opaque(2000));
    }
    return check;
}

static const struct { const char *name; double (*run)(void); } workloads[] = {
    {"stencil", stencil}, {"dtw", dtw}, {"particles", particles}, {"fib", fib}, {"sieve", sieve},
    {"collatz", collatz}, {"edit_distance", edit_distance}, {"word_count", word_count},
    {"naive_matmul", naive_matmul}, {"knapsack", knapsack},
};

int main(int argc, char **argv) {
#ifdef __GLIBC__
    /* Keeps freed memory in the process. Otherwise a workload that allocates would mostly time page faults. */
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_MMAP_THRESHOLD, 1 << 24);
#endif
    for (size_t i = 0; argc == 2 && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name)) continue;
        started = now();
        double check = workloads[i].run();
        printf("%f %.17g\n", now() - started, check);
        return 0;
    }
    fputs("usage: loops WORKLOAD\n", stderr);
    return 2;
}
