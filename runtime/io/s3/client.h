/* The state that all S3 requests of a process share. Every function is thread-safe, and the others
 * require a successful s3_client_get_settings. */
#pragma once

#include "io/s3/settings.h"

/* The first successful call reads the settings and loads the libraries. */
NODISCARD const s3_settings *s3_client_get_settings();

/* The caller frees `credentials`. */
NODISCARD bool s3_client_get_credentials(s3_credentials *credentials);

/* Returns the region of the bucket in `path`. The result stays valid until the process exits. */
const char *s3_client_get_region(const char *path);
void s3_client_set_region(const char *path, const char *region);
