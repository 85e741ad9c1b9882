/* libevent's HTTP server, loaded with dlopen on first use to keep start-up fast. */
#pragma once

#include <event2/http.h>

#define HTTP_FUNCTIONS(X)                                                                          \
    X(new)                                                                                         \
    X(bind_socket_with_handle)                                                                     \
    X(bound_socket_get_fd)                                                                         \
    X(set_allowed_methods)                                                                         \
    X(set_max_headers_size)                                                                        \
    X(set_max_body_size)                                                                           \
    X(set_timeout)                                                                                 \
    X(set_gencb)                                                                                   \
    X(request_get_evhttp_uri)                                                                      \
    X(request_get_input_headers)                                                                   \
    X(request_get_output_headers)                                                                  \
    X(request_get_output_buffer)                                                                   \
    X(uri_get_path)                                                                                \
    X(uri_get_query)                                                                               \
    X(parse_query_str)                                                                             \
    X(find_header)                                                                                 \
    X(add_header)                                                                                  \
    X(clear_headers)                                                                               \
    X(send_reply)

#define HTTP_MEMBER(name) typeof (&evhttp_##name)(name);

typedef struct http_library {
    HTTP_FUNCTIONS(HTTP_MEMBER)
} http_library;

const http_library *http_library_load();
