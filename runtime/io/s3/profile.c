#include "io/s3/profile.h"

#include "base/error.h"
#include "base/memory.h"
#include "text/trim.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef struct file_parser {
    s3_shared_file *file;
    const char *section;    /* nullptr before the first header */
    const char *parent_key; /* the section's latest top-level property, or nullptr */
    size_t parent_indent;
    bool parent_has_value;
} file_parser;

static const char *get_variable(const char *name) {
    const char *value = name ? getenv(name) : nullptr;
    return value && *value ? value : nullptr;
}

static char *trim_in_place(char *text) {
    while (is_ascii_whitespace(*text))
        text++;
    for (char *end = strchr(text, '\0'); end > text && is_ascii_whitespace(end[-1]); end--)
        end[-1] = '\0';
    return text;
}

/* A comment starts with # or ; at the start of `line` or after whitespace. */
static void remove_comment(char *line) {
    for (char *next = line; (next = strpbrk(next, "#;")); next++) {
        if (next == line || is_ascii_whitespace(next[-1]))
            *next = '\0';
        if (!*next)
            return;
    }
}

/* Takes ownership of `key`. */
static const s3_property *add_property(s3_shared_file *file, const char *section, char *key,
                                       const char *value) {
    RESERVE(file->properties, file->capacity, file->count + 1);
    s3_property *property = &file->properties[file->count++];
    *property = (s3_property){memory_format("%s", section), key, memory_format("%s", value)};
    return property;
}

/* Returns false if the current section cannot affect the selected profile. */
static bool may_be_selected(const file_parser *parser) {
    const char *selected = parser->file->profile_section;
    return strcmp(parser->section, selected) == 0 ||
           strncmp(parser->section, "services ", 9) == 0 ||
           (strcmp(parser->section, "default") == 0 && strcmp(selected, "profile default") == 0);
}

/* The parse functions return a description of the syntax error, or nullptr. */

static const char *parse_header(file_parser *parser, char *text) {
    char *end = strchr(text, ']');
    if (!end || (end[1] && !strchr("#;", end[1])))
        return "a section header must end with ]";
    *end = '\0';
    char *name = trim_in_place(text + 1);
    const char *first_word = strsep(&name, " \t");
    char *section =
        memory_format("%s%s%s", first_word, name ? " " : "", name ? trim_in_place(name) : "");
    parser->section = add_property(parser->file, section, memory_format("%s", ""), "")->section;
    parser->parent_key = nullptr;
    free(section);
    return nullptr;
}

static const char *parse_property(file_parser *parser, char *text, size_t indent) {
    if (!parser->section)
        return "expected a section header, such as [default]";
    bool is_nested = parser->parent_key && indent > parser->parent_indent;
    if (is_nested && parser->parent_has_value)
        return may_be_selected(parser) ? "the line is indented under a setting with a value, and "
                                         "multi-line values are not supported"
                                       : nullptr;
    char *value = strchr(text, '=');
    if (!value || value == text)
        return "expected `name = value`";
    *value = '\0';
    value = trim_in_place(value + 1);
    char *key = is_nested ? memory_format("%s.%s", parser->parent_key, trim_in_place(text))
                          : memory_format("%s", trim_in_place(text));
    const s3_property *property = add_property(parser->file, parser->section, key, value);
    if (!is_nested) {
        parser->parent_key = property->key;
        parser->parent_indent = indent;
        parser->parent_has_value = *value != '\0';
    }
    return nullptr;
}

static const char *parse_line(file_parser *parser, char *line) {
    size_t indent = strspn(line, " \t");
    remove_comment(line);
    char *text = trim_in_place(line);
    if (!*text)
        return nullptr;
    return *text == '[' ? parse_header(parser, text) : parse_property(parser, text, indent);
}

/* Error messages never quote a line, which may contain a secret. */
static bool read_file(s3_shared_file *file) {
    FILE *stream = fopen(file->path, "re");
    if (!stream && (errno == ENOENT || errno == ENOTDIR))
        return true;
    if (!stream)
        return error_set(ERROR_INPUT, "cannot read %s: %s", file->path, strerror(errno));
    file_parser parser = {.file = file};
    char *line = nullptr;
    size_t capacity = 0;
    bool is_valid = true;
    for (int line_number = 1; is_valid && getline(&line, &capacity, stream) >= 0; line_number++) {
        const char *syntax_error = parse_line(&parser, line);
        if (syntax_error)
            is_valid = error_set(ERROR_INPUT, "%s:%d: %s", file->path, line_number, syntax_error);
    }
    if (ferror(stream))
        is_valid = error_set(ERROR_INPUT, "cannot read %s: %s", file->path, strerror(errno));
    free(line);
    (void)fclose(stream);
    return is_valid;
}

static char *resolve_path(const char *variable, const char *default_path) {
    const char *path = get_variable(variable) ?: default_path;
    if (strncmp(path, "~/", 2) != 0)
        return memory_format("%s", path);
    const char *home = get_variable("HOME");
    const struct passwd *user = home ? nullptr : getpwuid(getuid());
    return memory_format("%s%s", user ? user->pw_dir : home ?: "", path + 1);
}

bool s3_profile_read(s3_profile *profile) {
    const char *variable = get_variable("AWS_PROFILE") ? "AWS_PROFILE" : "AWS_DEFAULT_PROFILE";
    const char *name = get_variable(variable) ?: "default";
    *profile = (s3_profile){
        .name = name,
        .config = {.path = resolve_path("AWS_CONFIG_FILE", "~/.aws/config"),
                   .profile_section = memory_format("profile %s", name)},
        .credentials = {.path = resolve_path("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
                        .profile_section = memory_format("%s", name)},
    };
    s3_shared_file *config = &profile->config, *credentials = &profile->credentials;
    if (!read_file(config) || !read_file(credentials))
        return false;
    if (s3_profile_has_section(config, "services"))
        return error_set(ERROR_INPUT,
                         "%s: [services] needs a name: write [services NAME], and put "
                         "`services = NAME` in the profile",
                         config->path);
    if (s3_profile_has_section(config, config->profile_section))
        return true;
    if (strcmp(name, "default") == 0) { /* [default] applies only without [profile default] */
        free(config->profile_section);
        config->profile_section = memory_format("default");
        return true;
    }
    return s3_profile_has_section(credentials, name) ||
           error_set(ERROR_INPUT, "%s is %s, but there is no [profile %s] in %s and no [%s] in %s",
                     variable, name, name, config->path, name, credentials->path);
}

static void free_file(s3_shared_file *file) {
    for (size_t i = 0; i < file->count; i++) {
        free(file->properties[i].section);
        free(file->properties[i].key);
        free(file->properties[i].value);
    }
    free(file->properties);
    free(file->path);
    free(file->profile_section);
}

void s3_profile_free(s3_profile *profile) {
    free_file(&profile->config);
    free_file(&profile->credentials);
}

/* The last definition wins. */
static const s3_property *find_property(const s3_shared_file *file, const char *section,
                                        const char *key) {
    for (size_t i = file->count; i-- > 0;) {
        const s3_property *property = &file->properties[i];
        if (strcmp(property->section, section) == 0 && strcasecmp(property->key, key) == 0)
            return property;
    }
    return nullptr;
}

bool s3_profile_has_section(const s3_shared_file *file, const char *section) {
    return find_property(file, section, "") != nullptr;
}

const char *s3_profile_get_file_value(const s3_shared_file *file, const char *section,
                                      const char *key) {
    const s3_property *property = find_property(file, section, key);
    return property && *property->value ? property->value : nullptr;
}

const char *s3_profile_get_setting(const s3_profile *profile, const char *variable,
                                   const char *key) {
    const char *value = get_variable(variable);
    const s3_shared_file *files[] = {&profile->credentials, &profile->config};
    for (size_t i = 0; key && !value && i < COUNT_OF(files); i++)
        value = s3_profile_get_file_value(files[i], files[i]->profile_section, key);
    return value;
}
