/* Node launch, the join handshake, heartbeats and shutdown, on the driver. */
#include "cluster/cluster.h"

#include "base/child_process.h"
#include "base/clock.h"
#include "base/memory.h"
#include "cluster/block_server.h"
#include "cluster/network.h"
#include "cluster/tls.h"
#include "driver/driver_state.h"

#include <event2/event.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int SHUTDOWN_TIMEOUT_SECONDS = 3;
constexpr int SHUTDOWN_POLL_MICROSECONDS = 1000;

typedef struct remote_node {
    char *name;
    pid_t launcher;      /* 0 once reaped */
    channel *connection; /* set from the join request until admission */
    bool has_join_request;
    node_join_request join_request;
    struct sockaddr_in address;
    pool_host *host; /* set at admission */
    uint32_t missed_heartbeats;
} remote_node;

typedef struct cluster_state {
    char *build;
    char *directory;
    uint32_t timeout_seconds;
    tls_secret secret;
    network_listener *listener;
    struct event *heartbeat;
    remote_node **nodes; /* host n is at index n - 1 */
    uint32_t node_count;
    char *error_message; /* the first startup error, or nullptr */
} cluster_state;

static cluster_state cluster;

static void record_startup_error(char *error_message) {
    if (cluster.error_message)
        free(error_message);
    else
        cluster.error_message = error_message;
}

/* Admitted nodes */

static void broadcast_message(message_header header, const void *body) {
    for (uint32_t i = 0; i < cluster.node_count; i++) {
        const pool_host *host = cluster.nodes[i]->host;
        if (host && host->connection)
            channel_send(host->connection, header, body);
    }
}

static void mark_node_lost(remote_node *node, const char *reason) {
    driver_state *driver = driver_get();
    uint32_t number = node->host->number;
    (void)fprintf(stderr,
                  "sinter: lost node %s (%s); its work will be done again. Slurm lets the job go "
                  "on only if sbatch or salloc was given --no-kill.\n",
                  node->name, reason);
    if (node->launcher)
        child_process_kill(node->launcher);
    worker_pool_disconnect_host(&driver->pool, node->host);
    broadcast_message((message_header){.size = sizeof number, MESSAGE_HOST_LOST}, &number);
    scheduler_host_lost(driver->scheduler, number, clock_get_seconds());
    driver_dispatch();
}

/* Counts missed heartbeats instead of elapsed time, so that a node is not marked lost because the
 * driver's loop was not running. */
static void on_heartbeat(evutil_socket_t descriptor, short events, void *context) {
    (void)descriptor, (void)events, (void)context;
    for (uint32_t i = 0; i < cluster.node_count; i++) {
        remote_node *node = cluster.nodes[i];
        if (node->host && node->host->connection &&
            node->missed_heartbeats++ >= cluster.timeout_seconds)
            mark_node_lost(node, "its heartbeat stopped");
    }
    broadcast_message((message_header){.type = MESSAGE_HEARTBEAT}, nullptr);
}

static void on_message(void *context, const message_header *message) {
    remote_node *node = context;
    node->missed_heartbeats = 0;
    if (message->type != MESSAGE_HEARTBEAT)
        driver_receive(node->host, message);
}

static void on_closed(void *context) {
    remote_node *node = context;
    if (node->host) {
        mark_node_lost(node, "its connection closed");
        return;
    }
    channel_close(node->connection);
    node->connection = nullptr;
    record_startup_error(memory_format("node %s closed its connection during startup", node->name));
}

/* Joining */

/* Reads only `build` and `host`, because the other fields may differ between builds. */
static remote_node *find_joining_node(const message_header *message) {
    const node_join_request *join_request = message_body(message);
    if (message->size < offsetof(node_join_request, cpus) ||
        join_request->host - 1 >= cluster.node_count)
        return nullptr;
    remote_node *node = cluster.nodes[join_request->host - 1];
    if (node->has_join_request)
        return nullptr;
    if (strncmp(join_request->build, cluster.build, sizeof join_request->build) == 0)
        return node;
    record_startup_error(
        memory_format("node %s has Sinter %.*s, but the driver is %s; install the same "
                      "build on every node",
                      node->name, NODE_BUILD_SIZE, join_request->build, cluster.build));
    return nullptr;
}

static void on_connection(void *context, channel *connection, struct in_addr from,
                          const message_header *message) {
    static const channel_handlers handlers = {on_message, on_closed};
    (void)context;
    remote_node *node =
        message->type == MESSAGE_JOIN_REQUEST ? find_joining_node(message) : nullptr;
    if (node) {
        node->connection = connection;
        node->has_join_request = true;
        node->join_request = *(const node_join_request *)message_body(message);
        node->address = (struct sockaddr_in){AF_INET, node->join_request.port, .sin_addr = from};
        channel_listen(connection, &handlers, node);
    } else if (message->type == MESSAGE_FETCH) {
        block_server_add_client(cluster.directory, connection, message);
    } else {
        channel_close(connection);
    }
}

uint16_t cluster_open(const char *build, const char *directory, uint32_t timeout_seconds) {
    cluster.build = memory_format("%s", build);
    cluster.directory = memory_format("%s", directory);
    cluster.timeout_seconds = timeout_seconds;
    if (getrandom(&cluster.secret, sizeof cluster.secret, 0) != sizeof cluster.secret)
        return error_set_from_errno("cannot generate the cluster's secret");
    if (!tls_start(&cluster.secret) || !driver_get_loop())
        return 0;
    cluster.listener =
        network_listener_open(driver_get_loop(), timeout_seconds, on_connection, nullptr);
    if (!cluster.listener)
        return 0;
    cluster.heartbeat = event_new(driver_get_loop(), -1, EV_PERSIST, on_heartbeat, nullptr);
    event_add(cluster.heartbeat, &(struct timeval){.tv_sec = 1});
    (void)atexit(cluster_close);
    return ntohs(network_listener_port(cluster.listener));
}

/* Returns the read end of a pipe that contains only the secret, or -1 on failure. */
static int create_secret_pipe() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    bool written = write(ends[1], &cluster.secret, sizeof cluster.secret) == sizeof cluster.secret;
    close(ends[1]);
    if (!written)
        close(ends[0]);
    return written ? ends[0] : -1;
}

bool cluster_launch_node(const char *name, const char *const *arguments) {
    int descriptors[CHILD_DESCRIPTOR_COUNT] = {create_secret_pipe(), -1, STDERR_FILENO, -1};
    if (descriptors[STDIN_FILENO] < 0)
        return error_set_from_errno("cannot start node %s", name);
    pid_t launcher = child_process_start(arguments[0], arguments, descriptors);
    close(descriptors[STDIN_FILENO]);
    if (!launcher)
        return false;
    remote_node *node = NEW(remote_node);
    *node = (remote_node){memory_format("%s", name), .launcher = launcher};
    cluster.nodes =
        memory_resize((void *)cluster.nodes, ++cluster.node_count * sizeof(remote_node *));
    cluster.nodes[cluster.node_count - 1] = node;
    return true;
}

static bool has_launcher_exited(remote_node *node) {
    if (node->launcher && waitpid(node->launcher, nullptr, WNOHANG) != 0)
        node->launcher = 0;
    return !node->launcher;
}

bool cluster_wait() {
    event_base_loop(driver_get_loop(), EVLOOP_ONCE);
    for (uint32_t i = 0; i < cluster.node_count; i++)
        if (has_launcher_exited(cluster.nodes[i]))
            record_startup_error(
                memory_format("node %s did not start, as its messages above explain; it "
                              "needs this Sinter at the same path",
                              cluster.nodes[i]->name));
    return !cluster.error_message || error_set(ERROR_IO, "%s", cluster.error_message);
}

const node_join_request *cluster_get_join_request(uint32_t host) {
    const remote_node *node = cluster.nodes[host - 1];
    return node->has_join_request ? &node->join_request : nullptr;
}

void cluster_admit_node(uint32_t host, uint32_t worker_count) {
    remote_node *node = cluster.nodes[host - 1];
    node_join_response response = {worker_count, cluster.node_count + 1};
    byte_buffer body = {};
    byte_buffer_append(&body, &response, sizeof response);
    byte_buffer_append(&body, &(struct sockaddr_in){}, sizeof node->address);
    for (uint32_t i = 0; i < cluster.node_count; i++)
        byte_buffer_append(&body, &cluster.nodes[i]->address, sizeof node->address);
    message_header header = {.size = (uint32_t)body.size, MESSAGE_JOIN_RESPONSE};
    if (node->connection)
        channel_send(node->connection, header, body.data);
    byte_buffer_free(&body);
    node->host =
        worker_pool_add_host(&driver_get()->pool, node->name, node->connection, worker_count);
    node->connection = nullptr;
}

/* Shutdown */

static void disconnect_node(remote_node *node) {
    channel_close(node->connection);
    if (node->host)
        worker_pool_disconnect_host(&driver_get()->pool, node->host);
    else if (node->launcher)
        child_process_kill(node->launcher);
}

static void destroy_node(remote_node *node, double deadline) {
    while (!has_launcher_exited(node) && clock_get_seconds() < deadline)
        usleep(SHUTDOWN_POLL_MICROSECONDS);
    if (node->launcher) {
        child_process_kill(node->launcher);
        child_process_wait(node->launcher);
    }
    free(node->name);
    free(node);
}

void cluster_close() {
    network_listener_close(cluster.listener);
    if (cluster.heartbeat)
        event_free(cluster.heartbeat);
    for (uint32_t i = 0; i < cluster.node_count; i++)
        disconnect_node(cluster.nodes[i]);
    double deadline = clock_get_seconds() + SHUTDOWN_TIMEOUT_SECONDS;
    for (uint32_t i = 0; i < cluster.node_count; i++)
        destroy_node(cluster.nodes[i], deadline);
    free((void *)cluster.nodes);
    free(cluster.build);
    free(cluster.directory);
    free(cluster.error_message);
    cluster = (cluster_state){};
}
