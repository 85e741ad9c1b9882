/* The lease object is created with If-None-Match, and renewed or taken over with If-Match:
 *
 *   duration: 60
 *   renewal: 3                                 changes the ETag at each renewal
 *   owner: process 812 on n1 (5f0c9a61d2e47b38)
 *
 * Its age comes from the store's Date and Last-Modified headers, or from how long its ETag is seen
 * unchanged, so the clocks of different machines need not agree. */
#include "io/s3/lease.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/system_resources.h"
#include "base/thread.h"
#include "io/directory.h"
#include "io/s3/libraries.h"
#include "io/s3/request.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int RENEWALS_PER_DURATION = 6;
constexpr int POLL_INTERVAL_MICROSECONDS = 500 * 1000;
constexpr int MAX_WRITE_CONFLICTS = 8;

struct s3_lease {
    char *path;
    char *resource;
    char *owner;
    uint32_t duration_seconds;
    pthread_t renewal_thread;
    pthread_mutex_t mutex; /* guards the fields below, and is held throughout a renewal */
    pthread_cond_t stop_condition;
    bool is_stopping;
    bool is_lost;
    uint32_t write_count;
    double renewal_time; /* when the last successful write began */
};

/* A lease object, as read from the store. */
typedef struct lease_record {
    bool exists;
    uint32_t duration_seconds;
    uint32_t write_count;
    char owner[256];
    char etag[256];
    double age_seconds; /* a lower bound */
} lease_record;

/* Unlike clock_get_seconds, this clock also advances while the machine is suspended. */
static double get_boot_seconds() {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double get_response_age() {
    time_t now = s3_libraries.curl_getdate(s3_get_response_header("Date"), nullptr);
    time_t modified = s3_libraries.curl_getdate(s3_get_response_header("Last-Modified"), nullptr);
    return now < 0 || modified < 0 ? 0 : (double)(now - modified - 1); /* both are rounded down */
}

static bool read_record(const s3_lease *lease, lease_record *record) {
    *record = (lease_record){};
    s3_request request = {.method = "GET", .action = "read the lease", .path = lease->path};
    s3_response response = {};
    record->exists = s3_send_request(&request, &response);
    bool succeeded = record->exists || response.status == 404;
    if (record->exists) {
        (void)snprintf(record->etag, sizeof record->etag, "%s", s3_get_response_header("ETag"));
        record->age_seconds = get_response_age();
        byte_buffer_append(&response.body, "", 1);
        /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): written as uint32_t */
        if (sscanf(response.body.data,
                   "duration: %" SCNu32 " renewal: %" SCNu32 " owner: %255[^\n]",
                   &record->duration_seconds, &record->write_count, record->owner) != 3)
            succeeded = error_set(ERROR_INPUT, "cannot save to %s: %s is not a lease; remove it",
                                  lease->resource, lease->path);
    }
    s3_response_free(&response);
    return succeeded;
}

static bool is_own_record(const s3_lease *lease, const lease_record *record) {
    return record->exists && strcmp(record->owner, lease->owner) == 0;
}

/* Writes the lease object, provided that the store still holds `expected`. Sets `has_conflict` if
 * that precondition failed. */
static bool write_record(s3_lease *lease, const lease_record *expected, bool *has_conflict) {
    char *text = memory_format("duration: %" PRIu32 "\nrenewal: %" PRIu32 "\nowner: %s\n",
                               lease->duration_seconds, ++lease->write_count, lease->owner);
    s3_request request = {
        .method = "PUT",
        .action = "write the lease",
        .path = lease->path,
        .header = expected->exists ? (s3_header){"if-match", expected->etag}
                                   : (s3_header){"if-none-match", "*"},
        .body = {text, (uint32_t)strlen(text)},
    };
    s3_response response = {};
    double start_time = get_boot_seconds();
    bool written = s3_send_request(&request, &response);
    *has_conflict = response.status == 412 || (response.status == 404 && expected->exists);
    if (*has_conflict) { /* a retry conflicts with its own first attempt, if that one succeeded */
        lease_record actual;
        written = read_record(lease, &actual) && is_own_record(lease, &actual) &&
                  actual.write_count == lease->write_count;
    }
    if (written)
        lease->renewal_time = start_time;
    s3_response_free(&response);
    free(text);
    return written;
}

/* If-Match stops a retry from deleting a successor's lease. Not every store supports it here. */
static void delete_record(const s3_lease *lease) {
    lease_record record;
    if (!read_record(lease, &record) || !is_own_record(lease, &record))
        return;
    s3_request request = {"DELETE", "delete the lease", lease->path,
                          .header = {"if-match", record.etag}};
    s3_response response = {};
    if (!s3_send_request(&request, &response) && response.status == 501) {
        request.header = (s3_header){};
        (void)s3_send_request(&request, &response);
    }
    s3_response_free(&response);
}

/* Polls until `record`, which belongs to another process, is missing or has expired. */
static bool wait_until_available(const s3_lease *lease, lease_record *record) {
    const lease_record initial = *record;
    double start_time = get_boot_seconds();
    if (record->exists && record->age_seconds < record->duration_seconds)
        (void)fprintf(stderr, "sinter: waiting up to %" PRIu32 " s for the lease of %s on %s\n",
                      record->duration_seconds, record->owner, lease->resource);
    while (record->exists && record->age_seconds < record->duration_seconds) {
        usleep(POLL_INTERVAL_MICROSECONDS);
        if (interrupt_is_pending())
            return error_set(ERROR_CANCELLED, "interrupted");
        double observed_age = get_boot_seconds() - start_time;
        if (!read_record(lease, record))
            return false;
        if (record->exists && strcmp(record->etag, initial.etag) != 0)
            return error_set(ERROR_INPUT, "another save to %s is in progress, by %s",
                             lease->resource, record->owner);
        record->age_seconds = MAX_OF(record->age_seconds, observed_age);
    }
    return true;
}

static bool take_ownership(s3_lease *lease) {
    bool has_conflict = true;
    for (int i = 0; has_conflict && i < MAX_WRITE_CONFLICTS; i++) {
        lease_record record;
        if (!read_record(lease, &record) ||
            !(is_own_record(lease, &record) || wait_until_available(lease, &record)))
            return false;
        if (write_record(lease, &record, &has_conflict))
            return true;
    }
    return false;
}

/* Reads before it writes, since MinIO ignores If-Match when the object is missing. */
static bool renew_locked(s3_lease *lease) {
    bool has_conflict = true;
    for (int i = 0; !lease->is_lost && has_conflict && i < MAX_WRITE_CONFLICTS; i++) {
        lease_record record;
        if (!read_record(lease, &record))
            return false;
        lease->is_lost = !is_own_record(lease, &record);
        if (!lease->is_lost && write_record(lease, &record, &has_conflict))
            return true;
    }
    if (lease->is_lost)
        error_set(ERROR_INPUT,
                  "cannot save to %s: its lease %s was removed, or expired and was taken by "
                  "another save",
                  lease->resource, lease->path);
    return false;
}

static void *run_renewal_loop(void *argument) {
    s3_lease *lease = argument;
    pthread_mutex_lock(&lease->mutex);
    while (!lease->is_stopping && !lease->is_lost) {
        struct timespec deadline;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        int64_t nanoseconds =
            deadline.tv_nsec + lease->duration_seconds * 1'000'000'000LL / RENEWALS_PER_DURATION;
        deadline.tv_sec += nanoseconds / 1'000'000'000;
        deadline.tv_nsec = nanoseconds % 1'000'000'000;
        if (pthread_cond_clockwait(&lease->stop_condition, &lease->mutex, CLOCK_MONOTONIC,
                                   &deadline) == ETIMEDOUT)
            (void)renew_locked(lease); /* s3_lease_check reports a failure that persists */
    }
    pthread_mutex_unlock(&lease->mutex);
    s3_close_connections();
    error_clear();
    return nullptr;
}

static void free_lease(s3_lease *lease) {
    pthread_cond_destroy(&lease->stop_condition);
    pthread_mutex_destroy(&lease->mutex);
    free(lease->path);
    free(lease->resource);
    free(lease->owner);
    free(lease);
}

s3_lease *s3_lease_acquire(const char *path, const char *resource, uint32_t duration_seconds) {
    s3_lease *lease = NEW(s3_lease);
    lease->path = memory_format("%s", path);
    lease->resource = memory_format("%s", resource);
    lease->owner = memory_format("process %d on %s (%016" PRIx64 ")", getpid(),
                                 system_get_host_name(), directory_generate_unique_id());
    lease->duration_seconds = duration_seconds;
    pthread_mutex_init(&lease->mutex, nullptr);
    pthread_cond_init(&lease->stop_condition, nullptr);
    if (take_ownership(lease) &&
        (thread_start(&lease->renewal_thread, run_renewal_loop, lease) ||
         error_set_from_errno("cannot start the thread that renews %s", path)))
        return lease;
    free_lease(lease);
    return nullptr;
}

/* Renews the lease, unless the last renewal is less than `max_age_seconds` old. */
static bool renew_if_older(s3_lease *lease, double max_age_seconds) {
    pthread_mutex_lock(&lease->mutex);
    bool is_held =
        (!lease->is_lost && get_boot_seconds() - lease->renewal_time < max_age_seconds) ||
        renew_locked(lease);
    pthread_mutex_unlock(&lease->mutex);
    return is_held;
}

bool s3_lease_renew(s3_lease *lease) {
    return renew_if_older(lease, 0);
}

bool s3_lease_check(s3_lease *lease) {
    return renew_if_older(lease, lease->duration_seconds / 2.0);
}

void s3_lease_release(s3_lease *lease) {
    pthread_mutex_lock(&lease->mutex);
    lease->is_stopping = true;
    pthread_cond_signal(&lease->stop_condition);
    pthread_mutex_unlock(&lease->mutex);
    pthread_join(lease->renewal_thread, nullptr);

    saved_error previous_error = error_save();
    if (s3_lease_check(lease))
        delete_record(lease);
    error_restore(previous_error);
    free_lease(lease);
}
