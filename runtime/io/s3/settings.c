#include "io/s3/settings.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/s3/url.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

constexpr int DEFAULT_ATTEMPTS = 8;
constexpr int MAX_ATTEMPTS = 100;

/* Leaves `flag` unchanged if the setting is unset. */
static bool read_flag(const s3_profile *profile, const char *variable, const char *key,
                      bool *flag) {
    static const char *const spellings[] = {"false", "true", "no", "yes", "0", "1"};
    const char *text = s3_profile_get_setting(profile, variable, key);
    for (size_t i = 0; text && i < COUNT_OF(spellings); i++) {
        if (strcasecmp(text, spellings[i]) == 0) {
            *flag = i % 2 == 1;
            return true;
        }
    }
    return !text ||
           error_set(ERROR_INPUT, "%s must be true or false, not %s",
                     s3_profile_get_setting(profile, variable, nullptr) ? variable : key, text);
}

/* Sets `endpoint` from the services section that the profile names, if any. */
static bool read_service_endpoint(const s3_profile *profile, const char **endpoint) {
    const char *name = s3_profile_get_setting(profile, nullptr, "services");
    if (!name)
        return true;
    const s3_shared_file *config = &profile->config;
    char *section = memory_format("services %s", name);
    *endpoint = s3_profile_get_file_value(config, section, "s3.endpoint_url");
    bool is_valid = true;
    if (!s3_profile_has_section(config, section))
        is_valid = error_set(ERROR_INPUT, "profile %s has `services = %s`, but %s has no [%s]",
                             profile->name, name, config->path, section);
    else if (!*endpoint && s3_profile_get_file_value(config, section, "endpoint_url"))
        is_valid = error_set(ERROR_INPUT, "%s: endpoint_url in [%s] must be indented under `s3 =`",
                             config->path, section);
    free(section);
    return is_valid;
}

/* The error message omits `endpoint`, which may contain a password. */
static bool normalize_endpoint(char *endpoint) {
    for (size_t size = strlen(endpoint); size > 0 && endpoint[size - 1] == '/'; size--)
        endpoint[size - 1] = '\0';
    bool is_http = strncmp(endpoint, "http://", 7) == 0 || strncmp(endpoint, "https://", 8) == 0;
    return (is_http && s3_is_visible_ascii(endpoint) && !strpbrk(endpoint, "@?#")) ||
           error_set(ERROR_INPUT,
                     "AWS_ENDPOINT_URL or endpoint_url must have the form https://host:port");
}

static bool read_endpoint(s3_settings *settings, const s3_profile *profile) {
    bool is_ignored = false;
    if (!read_flag(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                   "ignore_configured_endpoint_urls", &is_ignored))
        return false;
    if (is_ignored)
        return true;
    const char *endpoint = s3_profile_get_setting(profile, "AWS_ENDPOINT_URL_S3", nullptr)
                               ?: s3_profile_get_setting(profile, "AWS_ENDPOINT_URL", nullptr);
    if (!endpoint && !read_service_endpoint(profile, &endpoint))
        return false;
    endpoint = endpoint ?: s3_profile_get_setting(profile, nullptr, "endpoint_url");
    if (!endpoint)
        return !s3_profile_get_setting(profile, nullptr, "s3.endpoint_url") ||
               error_set(ERROR_INPUT,
                         "endpoint_url under `s3 =` in profile %s is not supported; move it to the "
                         "profile's top level, or to a services section",
                         profile->name);
    settings->endpoint = memory_format("%s", endpoint);
    return normalize_endpoint(settings->endpoint);
}

static bool read_addressing_style(s3_settings *settings, const s3_profile *profile) {
    static const char *const names[] = {[S3_ADDRESSING_AUTO] = "auto",
                                        [S3_ADDRESSING_PATH] = "path",
                                        [S3_ADDRESSING_VIRTUAL] = "virtual"};
    const char *name = s3_profile_get_setting(profile, nullptr, "s3.addressing_style") ?: "auto";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            settings->addressing_style = (s3_addressing_style)i;
            return true;
        }
    }
    return error_set(ERROR_INPUT, "addressing_style must be auto, path or virtual, not %s", name);
}

static bool read_endpoint_variants(s3_settings *settings, const s3_profile *profile) {
    bool use_accelerate = false;
    return read_flag(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint", &settings->use_fips) &&
           read_flag(profile, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint",
                     &settings->use_dualstack) &&
           read_flag(profile, nullptr, "s3.use_dualstack_endpoint", &settings->use_dualstack) &&
           read_flag(profile, nullptr, "s3.use_accelerate_endpoint", &use_accelerate) &&
           (!use_accelerate ||
            error_set(ERROR_INPUT, "use_accelerate_endpoint in profile %s is not supported",
                      profile->name));
}

static bool read_region(s3_settings *settings, const s3_profile *profile) {
    const char *region = s3_profile_get_setting(profile, "AWS_REGION", nullptr)
                             ?: s3_profile_get_setting(profile, "AWS_DEFAULT_REGION", "region");
    settings->region = memory_format("%s", region ?: "us-east-1");
    return s3_is_plain_name(settings->region, strlen(settings->region)) ||
           error_set(ERROR_INPUT, "AWS_REGION or region must be a name such as eu-west-1, not %s",
                     settings->region);
}

static bool read_max_attempts(s3_settings *settings, const s3_profile *profile) {
    const char *text = s3_profile_get_setting(profile, "AWS_MAX_ATTEMPTS", "max_attempts");
    char *end = "";
    unsigned long attempts = text ? strtoul(text, &end, 10) : DEFAULT_ATTEMPTS;
    settings->max_attempts = (uint32_t)attempts;
    return (*end == '\0' && attempts >= 1 && attempts <= MAX_ATTEMPTS) ||
           error_set(ERROR_INPUT, "AWS_MAX_ATTEMPTS or max_attempts must be from 1 to %d",
                     MAX_ATTEMPTS);
}

static bool read_profile_settings(s3_settings *settings, const s3_profile *profile) {
    const char *ca_bundle = s3_profile_get_setting(profile, "AWS_CA_BUNDLE", "ca_bundle");
    settings->ca_bundle = ca_bundle ? memory_format("%s", ca_bundle) : nullptr;
    bool is_unsigned = false;
    return read_endpoint(settings, profile) && read_addressing_style(settings, profile) &&
           read_endpoint_variants(settings, profile) && read_region(settings, profile) &&
           read_max_attempts(settings, profile) &&
           read_flag(profile, "AWS_NO_SIGN_REQUEST", nullptr, &is_unsigned) &&
           (is_unsigned || s3_credentials_init_provider(&settings->credential_provider, profile));
}

bool s3_settings_read(s3_settings *settings) {
    *settings = (s3_settings){};
    s3_profile profile;
    bool is_valid = s3_profile_read(&profile) && read_profile_settings(settings, &profile);
    s3_profile_free(&profile);
    return is_valid;
}

void s3_settings_free(s3_settings *settings) {
    free(settings->endpoint);
    free(settings->region);
    free(settings->ca_bundle);
    s3_credentials_free_provider(&settings->credential_provider);
    *settings = (s3_settings){};
}
