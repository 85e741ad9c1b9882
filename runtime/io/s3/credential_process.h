/* Runs a profile's credential_process, which prints credentials as a JSON object. */
#pragma once

#include "io/s3/credentials.h"

/* Runs `command` in the shell. Sets `expiration` to 0 if the credentials do not expire. The caller
 * frees `credentials`, even on failure. Error messages quote neither the command nor its output. */
NODISCARD bool s3_credential_process_run(const char *command, s3_credentials *credentials,
                                         time_t *expiration);
