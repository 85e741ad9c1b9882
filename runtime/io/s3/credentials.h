/* S3 credentials, from the environment, the shared AWS files or a credential_process. */
#pragma once

#include "io/s3/profile.h"

#include <time.h>

typedef struct s3_credentials {
    char *access_key; /* nullptr for unsigned requests */
    char *secret_key;
    char *session_token; /* or nullptr */
} s3_credentials;

/* Zero-initialise for unsigned requests. */
typedef struct s3_credential_provider {
    s3_credentials current;
    char *command;       /* the credential_process, or nullptr */
    time_t refresh_time; /* when to run `command` again; 0 for never */
} s3_credential_provider;

/* Selects the source of credentials. Fails if there is none, or if it is not supported. */
NODISCARD bool s3_credentials_init_provider(s3_credential_provider *provider,
                                            const s3_profile *profile);
void s3_credentials_free_provider(s3_credential_provider *provider);

/* Copies the current credentials to `credentials`, first running the credential_process if a
 * refresh is due. */
NODISCARD bool s3_credentials_get(s3_credential_provider *provider, s3_credentials *credentials);
void s3_credentials_free(s3_credentials *credentials);
