/* Connections between machines: TCP over IPv4, always inside TLS. Call tls_start first. */
#pragma once

#include "ipc/channel.h"

#include <netinet/in.h>

/* Starts a non-blocking connect. The channel closes if the connection is idle and the peer answers
 * no keepalive probe for `timeout_seconds`. Sets `*descriptor` to the socket, which the channel
 * owns. Returns nullptr on failure. */
channel *network_connect(struct event_base *loop, struct sockaddr_in address,
                         uint32_t timeout_seconds, int *descriptor);

/* Whether sent data has been unacknowledged for `timeout_seconds`. A peer process that is only not
 * reading does not time out, because its kernel still acknowledges. */
bool network_has_timed_out(int descriptor, uint32_t timeout_seconds);

/* A listening socket. It closes connections whose handshake fails or times out. */
typedef struct network_listener network_listener;

/* Receives ownership of an authenticated `connection`, and its first `message`. */
typedef void network_connection_handler(void *owner, channel *connection, struct in_addr from,
                                        const message_header *message);

/* Listens on an ephemeral port of every interface. Returns nullptr on failure. */
NODISCARD network_listener *network_listener_open(struct event_base *loop, uint32_t timeout_seconds,
                                                  network_connection_handler *on_authenticated,
                                                  void *owner);

/* In network byte order. */
in_port_t network_listener_port(const network_listener *self);

/* `self` may be nullptr. */
void network_listener_close(network_listener *self);
