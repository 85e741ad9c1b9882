/* A node: the process that runs a host's supervisor for a remote driver.
 *
 * The node reads the cluster's secret from stdin, connects to the driver and sends a join request.
 * Once all nodes have done so, the driver sends each a join response with its worker count and the
 * other hosts' addresses. The node then acts like the driver's local supervisor, and exits when the
 * driver's connection is lost. It never reconnects, so a node marked lost cannot rejoin. */
#pragma once

#include "base/ffi.h"

enum {
    NODE_BUILD_SIZE = 64
};

typedef struct node_join_request {
    char build[NODE_BUILD_SIZE]; /* `build` and `host` have this layout in every version */
    uint32_t host;

    uint32_t cpus;
    uint64_t memory;
    uint16_t port; /* block server port, in network byte order */
} node_join_request;

/* Followed by one sockaddr_in per host. */
typedef struct node_join_response {
    uint32_t worker_count;
    uint32_t host_count;
} node_join_response;

typedef struct node_options {
    const char *driver_address;
    uint16_t driver_port;
    uint32_t timeout_seconds; /* the driver's heartbeat timeout */
    const char *directory;
    node_join_request join_request; /* node_run sets `port` */
} node_options;

/* Returns when the driver disconnects. Fails if no join response was received. */
NODISCARD bool node_run(const node_options *options);
