/* The node's event loop: joins the driver, then runs the supervisor and the block server. */
#include "cluster/node.h"

#include "base/memory.h"
#include "cluster/block_server.h"
#include "cluster/network.h"
#include "cluster/peer_connections.h"
#include "cluster/tls.h"

#include <arpa/inet.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>

/* Multiplies the node's timeouts, so that the driver is the first to detect a lost host. */
constexpr int TIMEOUT_FACTOR = 2;

typedef struct node_state {
    node_options options;
    uint32_t timeout_seconds;
    struct event_base *loop;
    struct sockaddr_in driver_address;
    channel *driver;
    int driver_socket;
    network_listener *listener;
    struct event *timeout_timer;
    supervisor *supervisor; /* set by the join response */
    peer_connections *peers;
} node_state;

static node_state node;

/* A node on the driver's host may have connected over loopback. Other nodes reach that node at the
 * driver's IP address. */
static struct sockaddr_in resolve_peer_address(struct sockaddr_in address) {
    if (ntohl(address.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
        address.sin_addr = node.driver_address.sin_addr;
    return address;
}

static void handle_join_response(const char *body) {
    const node_join_response *response = message_take(&body, sizeof *response);
    struct sockaddr_in *addresses =
        memory_duplicate(body, response->host_count * sizeof *addresses);
    for (uint32_t host = 0; host < response->host_count; host++)
        addresses[host] =
            host == DRIVER_HOST ? node.driver_address : resolve_peer_address(addresses[host]);
    node.supervisor = supervisor_create(node.loop, node.driver, node.options.directory,
                                        node.options.join_request.host, response->worker_count);
    node.peers = peer_connections_create(node.loop, node.supervisor, addresses,
                                         response->host_count, node.timeout_seconds);
    free(addresses);
}

static void on_driver_message(void *context, const message_header *message) {
    (void)context;
    if (message->type == MESSAGE_JOIN_RESPONSE)
        handle_join_response(message_body(message));
    else if (message->type == MESSAGE_HOST_LOST)
        peer_connections_mark_lost(node.peers, *(const uint32_t *)message_body(message));
    else
        supervisor_handle_message(node.supervisor, message);
}

static void on_driver_closed(void *context) {
    (void)context;
    event_base_loopbreak(node.loop);
}

static void on_timeout_timer(evutil_socket_t descriptor, short events, void *context) {
    (void)descriptor, (void)events;
    if (network_has_timed_out(node.driver_socket, node.timeout_seconds))
        on_driver_closed(context);
    if (node.peers)
        peer_connections_check_timeouts(node.peers);
}

static void on_peer_connection(void *context, channel *connection, struct in_addr from,
                               const message_header *message) {
    (void)context, (void)from;
    block_server_add_client(node.options.directory, connection, message);
}

static bool read_secret() {
    tls_secret secret;
    if (fread(&secret, sizeof secret, 1, stdin) != 1)
        return error_set(ERROR_INPUT, "only Sinter itself can start a node");
    return tls_start(&secret);
}

static bool send_join_request() {
    static const channel_handlers handlers = {on_driver_message, on_driver_closed};
    node.driver_address.sin_family = AF_INET;
    node.driver_address.sin_port = htons(node.options.driver_port);
    if (inet_pton(AF_INET, node.options.driver_address, &node.driver_address.sin_addr) != 1)
        return error_set(ERROR_INPUT, "the driver's address, '%s', is not an IPv4 address",
                         node.options.driver_address);
    node.driver =
        network_connect(node.loop, node.driver_address, node.timeout_seconds, &node.driver_socket);
    if (!node.driver)
        return false;
    channel_listen(node.driver, &handlers, nullptr);
    node_join_request *join_request = &node.options.join_request;
    join_request->port = network_listener_port(node.listener);
    channel_send(node.driver, (message_header){.size = sizeof *join_request, MESSAGE_JOIN_REQUEST},
                 join_request);
    return true;
}

bool node_run(const node_options *options) {
    node.options = *options;
    node.timeout_seconds = options->timeout_seconds * TIMEOUT_FACTOR;
    node.loop = event_base_new();
    if (!node.loop)
        return error_set_from_errno("cannot create an event loop");
    node.listener = read_secret() ? network_listener_open(node.loop, options->timeout_seconds,
                                                          on_peer_connection, nullptr)
                                  : nullptr;
    if (!node.listener || !send_join_request())
        return false;
    node.timeout_timer = event_new(node.loop, -1, EV_PERSIST, on_timeout_timer, nullptr);
    event_add(node.timeout_timer, &(struct timeval){.tv_sec = 1});
    event_base_dispatch(node.loop);
    if (!node.supervisor)
        return error_set(ERROR_IO, "no join response came from the driver at %s, port %u",
                         options->driver_address, options->driver_port);
    supervisor_destroy(node.supervisor);
    return true;
}
