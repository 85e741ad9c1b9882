/* The live UI's HTTP server. It listens on loopback in a background thread, and has two routes:
 *
 *   GET /?token=T                the page
 *   GET /feed?token=T&after=N    see event_feed_read */
#pragma once

#include "base/ffi.h"

/* Returns 128 random bits in hex, valid until the next call, or nullptr on failure. */
const char *ui_generate_token();

/* Starts the process's one server, and returns its URL or nullptr. `policy` is the page's
 * Content-Security-Policy. */
const char *ui_server_start(const char *page, const char *policy);

/* If a browser is polling the feed, waits up to two seconds for it to fetch the last entries. */
void ui_server_drain();
