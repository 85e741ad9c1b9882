/* The driver's side of a cluster: launches and admits nodes, and detects their loss. Nodes are
 * hosts 1, 2, 3... in launch order.
 *
 *   cluster_open
 *   per node:  cluster_launch_node
 *   until every node has sent a join request:  cluster_wait, cluster_get_join_request
 *   driver_start, with no local workers
 *   per node:  cluster_admit_node
 *   cluster_close, on failure or at exit */
#pragma once

#include "base/ffi.h"
#include "cluster/node.h"

/* Generates the cluster's secret, and listens. A node must report the same `build`, and is marked
 * lost after `timeout_seconds` without a message. Returns the port, or 0 on failure. */
uint16_t cluster_open(const char *build, const char *directory, uint32_t timeout_seconds);

/* Runs a command that starts a node, with the secret on its stdin. */
NODISCARD bool cluster_launch_node(const char *name, const char *const *arguments);

/* Processes events for at most 0.1 seconds. Fails if a node exited or was rejected. */
NODISCARD bool cluster_wait();

/* Returns nullptr if `host` has not sent its join request yet. */
const node_join_request *cluster_get_join_request(uint32_t host);

void cluster_admit_node(uint32_t host, uint32_t worker_count);

/* Disconnects the nodes, and kills those that do not exit within SHUTDOWN_TIMEOUT_SECONDS. */
void cluster_close();
