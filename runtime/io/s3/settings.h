/* The S3 client's settings, from the AWS_* variables or else the shared AWS files. */
#pragma once

#include "io/s3/credentials.h"

typedef enum s3_addressing_style {
    S3_ADDRESSING_AUTO, /* virtual-hosted on AWS, and path-style on a custom endpoint */
    S3_ADDRESSING_PATH,
    S3_ADDRESSING_VIRTUAL,
} s3_addressing_style;

typedef struct s3_settings {
    char *endpoint;  /* without a trailing slash; nullptr for AWS */
    char *region;    /* assumed for each bucket until a response names another */
    char *ca_bundle; /* or nullptr */
    s3_addressing_style addressing_style;
    bool use_fips;
    bool use_dualstack;
    uint32_t max_attempts;
    s3_credential_provider credential_provider;
} s3_settings;

/* Reads and validates the settings, and sends no request. Call s3_settings_free even on failure. */
NODISCARD bool s3_settings_read(s3_settings *settings);
void s3_settings_free(s3_settings *settings);
