#include "ui/server.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/thread.h"
#include "ui/event_feed.h"
#include "ui/http_library.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/keyvalq_struct.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

constexpr int TOKEN_LENGTH = 32;
constexpr int MAX_HEADER_BYTES = 64 * 1024;
constexpr int IDLE_TIMEOUT_SECONDS = 60;
constexpr int STATUS_FORBIDDEN = 403;
constexpr int DRAIN_TIMEOUT_SECONDS = 2; /* measured from the last feed response */
constexpr int DRAIN_POLL_MICROSECONDS = 50 * 1000;

typedef struct evhttp_request http_request;

static const http_library *http;

/* Only `last_sent_sequence` and `last_send_time` change after the thread starts. */
static struct {
    struct event_base *loop;
    char token[TOKEN_LENGTH + 1];
    char *page;
    char *policy;
    char *url;
    _Atomic uint64_t last_sent_sequence;
    _Atomic double last_send_time;
} server;

const char *ui_generate_token() {
    static char text[TOKEN_LENGTH + 1];
    unsigned char bytes[TOKEN_LENGTH / 2];
    if (getentropy(bytes, sizeof bytes) != 0) {
        error_set_from_errno("cannot get random bytes");
        return nullptr;
    }
    for (size_t i = 0; i < sizeof bytes; i++)
        (void)snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return text;
}

/* Requests */

/* Blocks DNS rebinding: another site can resolve its name to loopback, but cannot send one of these
 * Host values. Any port is accepted, since an SSH tunnel may change the port. */
static bool is_loopback_name(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        size_t length = strlen(names[i]);
        if (strncasecmp(host, names[i], length) != 0)
            continue;
        const char *port = host + length;
        return !*port || (*port == ':' && strspn(port + 1, "0123456789") == strlen(port + 1));
    }
    return false;
}

/* Compares in constant time. */
static bool is_valid_token(const char *token) {
    if (!token || strlen(token) != TOKEN_LENGTH)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        difference |= (unsigned char)(token[i] ^ server.token[i]);
    return difference == 0;
}

static void send_response(http_request *request, int status, const char *type, const char *body,
                          size_t size) {
    struct evkeyvalq *headers = http->request_get_output_headers(request);
    http->add_header(headers, "Content-Type", type);
    http->add_header(headers, "Content-Security-Policy", server.policy);
    http->add_header(headers, "X-Content-Type-Options", "nosniff");
    http->add_header(headers, "Referrer-Policy", "no-referrer");
    http->add_header(headers, "Cache-Control", "no-store");
    evbuffer_add(http->request_get_output_buffer(request), body, size);
    http->send_reply(request, status, nullptr, nullptr);
}

static void send_error(http_request *request, int status, const char *reason) {
    send_response(request, status, "text/plain; charset=utf-8", reason, strlen(reason));
}

static void send_feed(http_request *request, const char *after_sequence) {
    byte_buffer json = {};
    uint64_t last =
        event_feed_read(after_sequence ? strtoull(after_sequence, nullptr, 10) : 0, &json);
    send_response(request, HTTP_OK, "application/json", json.data, json.size);
    byte_buffer_free(&json);
    server.last_sent_sequence = last;
    server.last_send_time = clock_get_seconds();
}

static void route_request(http_request *request, const char *path, const struct evkeyvalq *query) {
    if (!is_loopback_name(http->find_header(http->request_get_input_headers(request), "Host")))
        send_error(request, STATUS_FORBIDDEN, "Use 127.0.0.1 or localhost as the host.\n");
    else if (!is_valid_token(http->find_header(query, "token")))
        send_error(request, STATUS_FORBIDDEN,
                   "Use the whole URL that sinter printed, with its token.\n");
    else if (strcmp(path, "/") == 0)
        send_response(request, HTTP_OK, "text/html; charset=utf-8", server.page,
                      strlen(server.page));
    else if (strcmp(path, "/feed") == 0)
        send_feed(request, http->find_header(query, "after"));
    else
        send_error(request, HTTP_NOTFOUND, "There is no such page.\n");
}

static void handle_request(http_request *request, void *context) {
    (void)context;
    const struct evhttp_uri *uri = http->request_get_evhttp_uri(request);
    const char *path = http->uri_get_path(uri);
    const char *query_text = http->uri_get_query(uri);
    struct evkeyvalq query;
    http->parse_query_str(query_text ? query_text : "", &query); /* empty if it is malformed */
    route_request(request, path ? path : "", &query);
    http->clear_headers(&query);
}

/* Start-up and shutdown */

static bool listen_on_loopback() {
    server.loop = event_base_new();
    struct evhttp *http_server = server.loop ? http->new(server.loop) : nullptr;
    struct evhttp_bound_socket *listener =
        http_server ? http->bind_socket_with_handle(http_server, "127.0.0.1", 0) : nullptr;
    struct sockaddr_in address = {};
    socklen_t size = sizeof address;
    if (!listener || getsockname(http->bound_socket_get_fd(listener), (void *)&address, &size) != 0)
        return error_set_from_errno("the web UI cannot listen on 127.0.0.1");
    http->set_allowed_methods(http_server, EVHTTP_REQ_GET);
    http->set_max_headers_size(http_server, MAX_HEADER_BYTES);
    http->set_max_body_size(http_server, 0);
    http->set_timeout(http_server, IDLE_TIMEOUT_SECONDS);
    http->set_gencb(http_server, handle_request, nullptr);
    server.url =
        memory_format("http://127.0.0.1:%u/?token=%s", ntohs(address.sin_port), server.token);
    return true;
}

static void *run_event_loop(void *context) {
    (void)context;
    event_base_dispatch(server.loop);
    return nullptr;
}

static bool start_thread() {
    pthread_t thread;
    return thread_start(&thread, run_event_loop, nullptr) ||
           error_set_from_errno("the web UI cannot start its thread");
}

const char *ui_server_start(const char *page, const char *policy) {
    http = http_library_load();
    const char *token = http ? ui_generate_token() : nullptr;
    if (!token)
        return nullptr;
    memcpy(server.token, token, sizeof server.token);
    server.page = memory_format("%s", page);
    server.policy = memory_format("%s", policy);
    return listen_on_loopback() && start_thread() ? server.url : nullptr;
}

void ui_server_drain() {
    double deadline = server.last_send_time + DRAIN_TIMEOUT_SECONDS;
    for (bool is_drained = false; !is_drained && clock_get_seconds() < deadline;) {
        is_drained = server.last_sent_sequence == event_feed_get_last_sequence();
        usleep(DRAIN_POLL_MICROSECONDS); /* also lets the last response be sent */
    }
}
