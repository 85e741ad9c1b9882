/* The selected profile of the shared AWS files, ~/.aws/config and ~/.aws/credentials, as "AWS SDKs
 * and Tools Reference Guide" defines them. */
#pragma once

#include "base/prelude.h"

typedef struct s3_property {
    char *section; /* "profile NAME", "services NAME" or, in the credentials file, "NAME" */
    char *key;     /* "PARENT.KEY" for a sub-property; "" for the section's header */
    char *value;
} s3_property;

typedef struct s3_shared_file {
    char *path;
    s3_property *properties;
    size_t count;
    size_t capacity;
    char *profile_section; /* the section of the selected profile */
} s3_shared_file;

typedef struct s3_profile {
    const char *name;
    s3_shared_file config;
    s3_shared_file credentials;
} s3_profile;

/* Reads both files; a missing one is empty. Fails if one is unreadable or malformed, or if neither
 * has the profile that AWS_PROFILE names. Call s3_profile_free even on failure. */
NODISCARD bool s3_profile_read(s3_profile *profile);
void s3_profile_free(s3_profile *profile);

/* In the functions below, an empty value counts as unset, and unset is nullptr. */

/* Returns the environment variable `variable` or else the profile's `key`, for which the
 * credentials file takes precedence. Either argument may be nullptr. */
const char *s3_profile_get_setting(const s3_profile *profile, const char *variable,
                                   const char *key);

const char *s3_profile_get_file_value(const s3_shared_file *file, const char *section,
                                      const char *key);
bool s3_profile_has_section(const s3_shared_file *file, const char *section);
