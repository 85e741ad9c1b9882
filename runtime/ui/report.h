/* The HTML report: the UI page with the whole event feed embedded. */
#pragma once

#include "base/ffi.h"

/* Checks that `path` is writable, and is empty or an HTML page. The report consists of `prefix`,
 * the feed and `suffix`. It is written at exit at the latest, since a script may call os.exit. */
NODISCARD bool ui_report_prepare(const char *path, const char *prefix, const char *suffix);

/* Writes the prepared report. Does nothing if no report is pending. */
NODISCARD bool ui_report_write();
