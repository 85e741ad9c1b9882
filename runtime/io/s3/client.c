#include "io/s3/client.h"

#include "base/memory.h"
#include "io/s3/libraries.h"
#include "io/s3/url.h"

#include <pthread.h>
#include <string.h>

typedef struct bucket_region {
    slice bucket;
    char *region;
    struct bucket_region *next;
} bucket_region;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_initialized;
static s3_settings settings;
static bucket_region *bucket_regions; /* newest first */

const s3_settings *s3_client_get_settings() {
    pthread_mutex_lock(&mutex);
    bool succeeded = is_initialized || (s3_settings_read(&settings) && s3_libraries_load());
    if (!succeeded)
        s3_settings_free(&settings);
    is_initialized = succeeded;
    pthread_mutex_unlock(&mutex);
    return succeeded ? &settings : nullptr;
}

bool s3_client_get_credentials(s3_credentials *credentials) {
    pthread_mutex_lock(&mutex);
    bool succeeded = s3_credentials_get(&settings.credential_provider, credentials);
    pthread_mutex_unlock(&mutex);
    return succeeded;
}

const char *s3_client_get_region(const char *path) {
    slice bucket = s3_get_bucket(path);
    pthread_mutex_lock(&mutex);
    const bucket_region *entry = bucket_regions;
    pthread_mutex_unlock(&mutex);
    for (; entry; entry = entry->next) {
        if (entry->bucket.size == bucket.size &&
            memcmp(entry->bucket.data, bucket.data, bucket.size) == 0)
            return entry->region;
    }
    return settings.region;
}

void s3_client_set_region(const char *path, const char *region) {
    slice bucket = s3_get_bucket(path);
    bucket_region *entry = NEW(bucket_region);
    entry->bucket = (slice){memory_duplicate(bucket.data, bucket.size), bucket.size};
    entry->region = memory_format("%s", region);
    pthread_mutex_lock(&mutex);
    entry->next = bucket_regions;
    bucket_regions = entry;
    pthread_mutex_unlock(&mutex);
}
