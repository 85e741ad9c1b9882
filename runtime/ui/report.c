#include "ui/report.h"

#include "base/error.h"
#include "base/memory.h"
#include "ui/event_feed.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

static struct {
    bool is_pending;
    char *path;
    char *prefix;
    char *suffix;
} report;

bool ui_report_write() {
    if (!report.is_pending)
        return true;
    report.is_pending = false;
    FILE *file = fopen(report.path, "we");
    if (!file)
        return error_set_from_errno("cannot write the report %s", report.path);
    byte_buffer json = {};
    event_feed_read(0, &json);
    bool written = fputs(report.prefix, file) >= 0 && fwrite(json.data, json.size, 1, file) == 1 &&
                   fputs(report.suffix, file) >= 0;
    byte_buffer_free(&json);
    return (fclose(file) == 0 && written) ||
           error_set_from_errno("cannot write the report %s", report.path);
}

static void write_at_exit() {
    if (!ui_report_write())
        (void)fprintf(stderr, "sinter: %s\n", error_get_message());
}

/* `sinter --report job.lua`, with the report path omitted, must not overwrite the script. */
static bool may_overwrite(FILE *file) {
    static const char doctype[] = "<!doctype html";
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size == 0)
        return true;
    char start[sizeof doctype] = "";
    return fgets(start, sizeof start, file) && strcasecmp(start, doctype) == 0;
}

bool ui_report_prepare(const char *path, const char *prefix, const char *suffix) {
    FILE *file = fopen(path, "a+e");
    if (!file)
        return error_set_from_errno("cannot write the report %s", path);
    bool is_replaceable = may_overwrite(file);
    (void)fclose(file);
    if (!is_replaceable)
        return error_set(ERROR_INPUT,
                         "--report would overwrite %s, which is not a web page; "
                         "name a file such as report.html",
                         path);
    report.is_pending = true;
    report.path = memory_format("%s", path);
    report.prefix = memory_format("%s", prefix);
    report.suffix = memory_format("%s", suffix);
    (void)atexit(write_at_exit);
    return true;
}
