/* Converts s3://bucket/key to a URL, in the canonical form that Signature Version 4 signs. */
#pragma once

#include "base/bytes.h"
#include "io/s3/settings.h"

typedef struct s3_parameter {
    const char *name;
    const char *value; /* nullptr omits the parameter */
} s3_parameter;

constexpr int S3_MAX_PARAMETERS = 6;

/* Return the components of s3://bucket/key. */
slice s3_get_bucket(const char *path);
const char *s3_get_key(const char *path);

/* Returns the URL of the object at `path` or, if `whole_bucket`, of its bucket. `query` has
 * S3_MAX_PARAMETERS entries, sorted by name. The caller frees the result. */
char *s3_url_build(const s3_settings *settings, const char *region, const char *path,
                   bool whole_bucket, const s3_parameter *query);

/* URL-decodes a key from a listing, in place. */
void s3_url_decode(char *text);

/* Returns true if a bucket or region name is safe to use in a host name or a header. */
bool s3_is_plain_name(const char *name, size_t size);

bool s3_is_visible_ascii(const char *text);
