#include "io/s3/credentials.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/s3/credential_process.h"
#include "io/s3/url.h"

#include <stdlib.h>
#include <string.h>

constexpr int REFRESH_MARGIN_SECONDS = 300;

static s3_credentials create_credentials(const char *access_key, const char *secret_key,
                                         const char *session_token) {
    return (s3_credentials){
        access_key ? memory_format("%s", access_key) : nullptr,
        secret_key ? memory_format("%s", secret_key) : nullptr,
        session_token ? memory_format("%s", session_token) : nullptr,
    };
}

static bool validate_credentials(const s3_credentials *credentials, const char *source) {
    if (!credentials->access_key || !credentials->secret_key)
        return error_set(ERROR_INPUT, "the S3 credentials from %s have no %s", source,
                         credentials->access_key ? "secret access key" : "access key id");
    return (s3_is_visible_ascii(credentials->access_key) &&
            s3_is_visible_ascii(credentials->session_token ?: "")) ||
           error_set(ERROR_INPUT,
                     "the S3 access key id or session token from %s contains whitespace or a "
                     "non-ASCII character",
                     source);
}

/* Returns false if `file` has no keys. All three values come from the one file. */
static bool read_file_keys(const s3_shared_file *file, s3_credentials *credentials) {
    const char *section = file->profile_section;
    const char *access_key = s3_profile_get_file_value(file, section, "aws_access_key_id");
    const char *secret_key = s3_profile_get_file_value(file, section, "aws_secret_access_key");
    if (!access_key && !secret_key)
        return false;
    *credentials = create_credentials(
        access_key, secret_key, s3_profile_get_file_value(file, section, "aws_session_token"));
    return true;
}

/* Fails if any of the nullptr-terminated `names` is set, as a variable or in the profile. */
static bool reject_unsupported(const s3_profile *profile, const char *const *names) {
    for (; *names; names++) {
        bool is_variable = strncmp(*names, "AWS_", 4) == 0;
        if (s3_profile_get_setting(profile, is_variable ? *names : nullptr,
                                   is_variable ? nullptr : *names))
            return error_set(ERROR_INPUT,
                             "%s%s%s is not supported as a source of S3 credentials; select "
                             "another profile that has `credential_process = aws configure "
                             "export-credentials --profile %s`",
                             *names, is_variable ? "" : " in profile ",
                             is_variable ? "" : profile->name, profile->name);
    }
    return true;
}

bool s3_credentials_init_provider(s3_credential_provider *provider, const s3_profile *profile) {
    /* With a role, the profile's keys would belong to a different identity than an SDK uses. */
    static const char *const role_sources[] = {"role_arn", "AWS_WEB_IDENTITY_TOKEN_FILE", nullptr};
    static const char *const fallback_sources[] = {"sso_session",
                                                   "sso_start_url",
                                                   "login_session",
                                                   "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
                                                   "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                                                   nullptr};
    s3_credentials *credentials = &provider->current;
    const char *access_key = s3_profile_get_setting(profile, "AWS_ACCESS_KEY_ID", nullptr);
    if (access_key) {
        *credentials = create_credentials(
            access_key, s3_profile_get_setting(profile, "AWS_SECRET_ACCESS_KEY", nullptr),
            s3_profile_get_setting(profile, "AWS_SESSION_TOKEN", nullptr));
        return validate_credentials(credentials, "the AWS_ variables");
    }
    if (!reject_unsupported(profile, role_sources))
        return false;
    if (read_file_keys(&profile->credentials, credentials))
        return validate_credentials(credentials, profile->credentials.path);
    const char *command = s3_profile_get_setting(profile, nullptr, "credential_process");
    if (command) {
        provider->command = memory_format("%s", command);
        return true;
    }
    if (read_file_keys(&profile->config, credentials))
        return validate_credentials(credentials, profile->config.path);
    return reject_unsupported(profile, fallback_sources) &&
           error_set(ERROR_INPUT,
                     "no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put "
                     "them under [%s] in %s; for a public bucket, set AWS_NO_SIGN_REQUEST=yes",
                     profile->name, profile->credentials.path);
}

void s3_credentials_free_provider(s3_credential_provider *provider) {
    s3_credentials_free(&provider->current);
    free(provider->command);
}

static bool refresh_credentials(s3_credential_provider *provider) {
    s3_credentials credentials = {};
    time_t expiration = 0;
    if (!s3_credential_process_run(provider->command, &credentials, &expiration) ||
        !validate_credentials(&credentials, "credential_process")) {
        s3_credentials_free(&credentials);
        return false;
    }
    s3_credentials_free(&provider->current);
    provider->current = credentials;
    time_t half_lifetime = (expiration - time(nullptr)) / 2;
    provider->refresh_time =
        expiration ? expiration - MIN_OF(half_lifetime, REFRESH_MARGIN_SECONDS) : 0;
    return true;
}

bool s3_credentials_get(s3_credential_provider *provider, s3_credentials *credentials) {
    const s3_credentials *current = &provider->current;
    bool is_refresh_due =
        !current->access_key || (provider->refresh_time && time(nullptr) >= provider->refresh_time);
    if (provider->command && is_refresh_due && !refresh_credentials(provider))
        return false;
    *credentials =
        create_credentials(current->access_key, current->secret_key, current->session_token);
    return true;
}

void s3_credentials_free(s3_credentials *credentials) {
    free(credentials->access_key);
    free(credentials->secret_key);
    free(credentials->session_token);
    *credentials = (s3_credentials){};
}
