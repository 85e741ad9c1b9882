#include "ui/event_feed.h"

#include "base/memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct feed_entry {
    uint64_t sequence;
    uint32_t job;
    char *json;
    size_t size;
} feed_entry;

static struct {
    pthread_mutex_t lock;
    feed_entry *entries; /* sorted by `sequence` */
    size_t count;
    size_t capacity;
    uint64_t last_sequence;
} feed = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Returns the count of entries up to `sequence`. Scans from the end, since recent entries change
 * most. */
static size_t find_upper_bound(uint64_t sequence) {
    size_t count = feed.count;
    while (count > 0 && feed.entries[count - 1].sequence > sequence)
        count--;
    return count;
}

static void remove_entry(uint64_t sequence) {
    size_t end = find_upper_bound(sequence);
    if (end == 0 || feed.entries[end - 1].sequence != sequence)
        return;
    free(feed.entries[end - 1].json);
    memmove(&feed.entries[end - 1], &feed.entries[end], (feed.count - end) * sizeof(feed_entry));
    feed.count--;
}

uint64_t event_feed_add(uint32_t job, const char *json, size_t size, uint64_t replaced_sequence) {
    feed_entry entry = {.job = job, .json = memory_duplicate(json, size), .size = size};
    pthread_mutex_lock(&feed.lock);
    if (replaced_sequence)
        remove_entry(replaced_sequence);
    entry.sequence = ++feed.last_sequence;
    RESERVE(feed.entries, feed.capacity, feed.count + 1);
    feed.entries[feed.count++] = entry;
    pthread_mutex_unlock(&feed.lock);
    return entry.sequence;
}

void event_feed_remove_jobs_before(uint32_t job) {
    pthread_mutex_lock(&feed.lock);
    size_t retained_count = 0;
    for (size_t i = 0; i < feed.count; i++) {
        if (feed.entries[i].job == 0 || feed.entries[i].job >= job)
            feed.entries[retained_count++] = feed.entries[i];
        else
            free(feed.entries[i].json);
    }
    feed.count = retained_count;
    pthread_mutex_unlock(&feed.lock);
}

uint64_t event_feed_get_last_sequence() {
    pthread_mutex_lock(&feed.lock);
    uint64_t last = feed.last_sequence;
    pthread_mutex_unlock(&feed.lock);
    return last;
}

uint64_t event_feed_read(uint64_t after_sequence, byte_buffer *json) {
    pthread_mutex_lock(&feed.lock);
    uint64_t last = feed.last_sequence;
    byte_buffer_format(json, "{\"last\":%" PRIu64 ",\"entries\":[", last);
    for (size_t first = find_upper_bound(after_sequence), i = first; i < feed.count; i++) {
        if (i > first)
            byte_buffer_append(json, ",", 1);
        byte_buffer_append(json, feed.entries[i].json, feed.entries[i].size);
    }
    pthread_mutex_unlock(&feed.lock);
    byte_buffer_append(json, "]}", 2);
    return last;
}
