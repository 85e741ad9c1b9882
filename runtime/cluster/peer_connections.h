/* Forwards a node's fetch requests to other hosts, over one lazily opened connection per host. */
#pragma once

#include "supervisor/supervisor.h"

#include <netinet/in.h>

typedef struct peer_connections peer_connections;

/* Registers as the fetch handler of `local`. Copies `addresses`, which is indexed by host. */
NODISCARD peer_connections *peer_connections_create(struct event_base *loop, supervisor *local,
                                                    const struct sockaddr_in *addresses,
                                                    uint32_t count, uint32_t timeout_seconds);

/* Disconnects hosts that have not replied for `timeout_seconds`. Call once per second. */
void peer_connections_check_timeouts(peer_connections *self);

/* Fails all pending and future requests to `host`. */
void peer_connections_mark_lost(peer_connections *self, uint32_t host);
