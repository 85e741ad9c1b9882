#include "io/s3/s3_file_system.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/s3/request.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

uint64_t s3_hash_etag(const char *etag) {
    etag += *etag == '"';
    return XXH3_64bits(etag, strcspn(etag, "\""));
}

/* A paginated listing of the keys in one directory. */
typedef struct list_cursor {
    const char *directory;
    char *prefix;
    size_t directory_key_size; /* length of the directory's key within `prefix` */
    const char *page_size;
    char *continuation_token;
    bool found_any; /* true even for only an empty directory marker object */
    bool is_denied; /* the last request had the status 403 */
} list_cursor;

static list_cursor open_cursor(const char *directory, const char *name_prefix,
                               const char *page_size) {
    const char *key = s3_get_key(directory);
    const char *slash = *key && key[strlen(key) - 1] != '/' ? "/" : "";
    return (list_cursor){
        .directory = directory,
        .prefix = memory_format("%s%s%s", key, slash, name_prefix),
        .directory_key_size = strlen(key) + strlen(slash),
        .page_size = page_size,
    };
}

static void close_cursor(list_cursor *cursor) {
    free(cursor->prefix);
    free(cursor->continuation_token);
}

static bool parse_object_entry(const s3_xml_element *item, file_entry *entry) {
    const char *size = s3_xml_get_text(item, "Size");
    const char *etag = s3_xml_get_text(item, "ETag");
    if (!size || !etag)
        return false;
    entry->size = strtoull(size, nullptr, 10);
    entry->version = s3_hash_etag(etag);
    return true;
}

static bool add_item(list_cursor *cursor, const s3_xml_element *item, bool is_url_encoded,
                     file_listing *listing) {
    bool is_directory = s3_xml_has_name(item, "CommonPrefixes");
    if (!is_directory && !s3_xml_has_name(item, "Contents"))
        return true;
    const char *text = s3_xml_get_text(item, is_directory ? "Prefix" : "Key");
    file_entry entry = {.kind = is_directory ? FILE_DIRECTORY : FILE_REGULAR};
    if (!text || !(is_directory || parse_object_entry(item, &entry)))
        return false;
    char *key = memory_format("%s", text);
    if (is_url_encoded)
        s3_url_decode(key);
    bool is_valid = strncmp(key, cursor->prefix, cursor->directory_key_size) == 0;
    if (is_valid && key[cursor->directory_key_size]) {
        char *name = key + cursor->directory_key_size;
        name[MAX_OF(strcspn(name, "/"), 1)] = '\0'; /* an empty segment is named "/" */
        file_listing_add(listing, name, &entry);
    }
    cursor->found_any = true;
    free(key);
    return is_valid;
}

static bool add_page(list_cursor *cursor, const s3_xml_element *page, file_listing *listing) {
    char *previous_token = cursor->continuation_token;
    cursor->continuation_token = nullptr;
    bool is_valid = s3_xml_text_equals(page, "IsTruncated", "false");
    const char *token = s3_xml_get_text(page, "NextContinuationToken");
    if (token && s3_xml_text_equals(page, "IsTruncated", "true")) {
        cursor->continuation_token = memory_format("%s", token);
        is_valid = !previous_token || strcmp(previous_token, token) != 0;
    }
    free(previous_token);
    bool is_url_encoded = s3_xml_text_equals(page, "EncodingType", "url");
    for (const s3_xml_element *item = page->first_child; is_valid && item;
         item = item->next_sibling)
        is_valid = add_item(cursor, item, is_url_encoded, listing);
    return is_valid;
}

static bool fetch_page(list_cursor *cursor, file_listing *listing) {
    s3_request request = {
        .method = "GET",
        .action = "list",
        .path = cursor->directory,
        .whole_bucket = true,
        .query = {{"continuation-token", cursor->continuation_token},
                  {"delimiter", "/"},
                  {"encoding-type", "url"},
                  {"list-type", "2"},
                  {"max-keys", cursor->page_size},
                  {"prefix", cursor->prefix}},
        .result_element = "ListBucketResult",
    };
    s3_response response = {};
    bool fetched =
        s3_send_request(&request, &response) &&
        (add_page(cursor, response.document, listing) || s3_report_invalid_response(&request));
    cursor->is_denied = response.status == 403;
    s3_response_free(&response);
    return fetched;
}

/* Orders by name, and within a name puts the object before the directory. */
static int compare_entries(const void *a, const void *b) {
    const file_entry *left = a, *right = b;
    return strcmp(left->name, right->name)
               ?: (left->kind == FILE_DIRECTORY) - (right->kind == FILE_DIRECTORY);
}

/* Removes each empty object that has the name of a directory. */
static void remove_directory_markers(file_listing *listing) {
    file_entry *entries = listing->entries;
    if (listing->count > 0)
        qsort(entries, listing->count, sizeof *entries, compare_entries);
    size_t kept_count = 0;
    for (size_t i = 0; i < listing->count; i++) {
        if (entries[i].size == 0 && i + 1 < listing->count &&
            strcmp(entries[i].name, entries[i + 1].name) == 0)
            free(entries[i].name);
        else
            entries[kept_count++] = entries[i];
    }
    listing->count = kept_count;
}

static bool list_directory(const char *directory, const char *prefix, file_listing *listing) {
    list_cursor cursor = open_cursor(directory, prefix, nullptr);
    bool listed = fetch_page(&cursor, listing);
    while (listed && cursor.continuation_token)
        listed = fetch_page(&cursor, listing);
    close_cursor(&cursor);
    remove_directory_markers(listing);
    return listed;
}

/* Makes `entry` a directory if there are keys under `path`. An entry that is already a regular file
 * stays one without the permission to list, which reading an object does not need. */
static bool inspect_directory(const char *path, file_entry *entry) {
    list_cursor cursor = open_cursor(path, "", "1");
    file_listing listing = {};
    bool listed = fetch_page(&cursor, &listing);
    while (listed && cursor.continuation_token && !cursor.found_any)
        listed = fetch_page(&cursor, &listing);
    if (cursor.found_any || cursor.directory_key_size == 0)
        entry->kind = FILE_DIRECTORY;
    file_listing_free(&listing);
    close_cursor(&cursor);
    return listed || (cursor.is_denied && entry->kind == FILE_REGULAR);
}

static bool inspect_path(const char *path, file_entry *entry) {
    if (*s3_get_key(path) == '\0' || path[strlen(path) - 1] == '/')
        return inspect_directory(path, entry);
    s3_request request = {.method = "HEAD", .action = "read", .path = path};
    s3_response response = {};
    bool exists = s3_send_request(&request, &response);
    long status = response.status;
    s3_response_free(&response);
    if (exists) {
        if (!*s3_get_response_header("Content-Length"))
            return s3_report_invalid_response(&request);
        entry->kind = FILE_REGULAR;
        entry->size = strtoull(s3_get_response_header("Content-Length"), nullptr, 10);
        entry->version = s3_hash_etag(s3_get_response_header("ETag"));
        return entry->size > 0 || inspect_directory(path, entry);
    }
    /* A HEAD response has no body with an error code, but a listing's response does. If the listing
     * succeeds and is empty, the HEAD error is kept. */
    return status / 100 == 4 && inspect_directory(path, entry) &&
           (status == 404 || entry->kind == FILE_DIRECTORY);
}

__attribute__((constructor)) static void register_file_system() {
    static const file_system methods = {inspect_path, list_directory, s3_download_open,
                                        s3_upload_create};
    static file_system_registration registration = {.path_prefix = "s3://", .methods = &methods};
    file_system_register(&registration);
}
