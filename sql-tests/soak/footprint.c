/* Resident memory and open descriptors, as /proc shows them. */
#include "sql-tests/soak/footprint.h"

#include <dirent.h>
#include <malloc.h>
#include <unistd.h>

/* With fewer, workers are still being started and their stacks touched. */
#define MIN_SAMPLES 40
#define MAX_GROWTH_KB 2048

static long
resident_kb(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[200];
    const char *second = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;

    if (!second) {
        perror("/proc/self/statm");
        exit(EXIT_FAILURE);
    }
    fclose(file);
    return strtol(second, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static int
count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;

    if (!directory)
        return -1;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

void
footprint_sample(Footprint *footprint)
{
    malloc_trim(0);
    footprint->resident_kb =
        must_grow(footprint->resident_kb, footprint->nsamples, &footprint->capacity, sizeof(long));
    footprint->resident_kb[footprint->nsamples] = resident_kb();
    footprint->last_ndescriptors = count_descriptors();
    if (footprint->nsamples++ == 0)
        footprint->first_ndescriptors = footprint->last_ndescriptors;
}

/* The least, because a leak raises the floor and a cache only the peaks. */
static long
least_of_quarter(const Footprint *footprint, size_t quarter)
{
    size_t first = footprint->nsamples * quarter / 4;
    long least = footprint->resident_kb[first];

    for (size_t i = first; i < footprint->nsamples * (quarter + 1) / 4; i++)
        least = footprint->resident_kb[i] < least ? footprint->resident_kb[i] : least;
    return least;
}

bool
footprint_judge(Footprint *footprint)
{
    int nleaked = footprint->last_ndescriptors - footprint->first_ndescriptors;
    long growth_kb = 0;

    if (footprint->nsamples >= MIN_SAMPLES) {
        printf("Resident between scripts, in each quarter of the run:");
        for (size_t quarter = 0; quarter < 4; quarter++)
            printf(" %ld kB", least_of_quarter(footprint, quarter));
        growth_kb = least_of_quarter(footprint, 3) - least_of_quarter(footprint, 1);
        printf("%s\n", growth_kb > MAX_GROWTH_KB ? "; FAILED: it grows" : "");
    }
    if (nleaked != 0)
        printf("FAILED: %d descriptors are left open\n", nleaked);
    free(footprint->resident_kb);
    return growth_kb <= MAX_GROWTH_KB && nleaked == 0;
}
