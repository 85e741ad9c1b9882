/* Outgoing TLS connections, and the listener that authenticates incoming connections. */
#include "cluster/network.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cluster/tls.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int MAX_PENDING_CONNECTIONS = 128; /* more wait in the listen backlog */
constexpr int MAX_KEEPALIVE_PROBES = 127;    /* Linux's limit for TCP_KEEPCNT */

/* An accepted connection that has not yet sent an authenticated message. */
typedef struct pending_connection {
    network_listener *owner;
    channel *connection; /* nullptr if the slot is free */
    struct in_addr address;
    double deadline;
} pending_connection;

struct network_listener {
    struct event_base *loop;
    struct event *accept_event;
    struct event *timeout_timer;
    in_port_t port;
    uint32_t timeout_seconds;
    network_connection_handler *on_authenticated;
    void *owner;
    pending_connection pending_connections[MAX_PENDING_CONNECTIONS];
};

static int open_socket() {
    return socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void set_option(int descriptor, int level, int name, uint32_t value) {
    setsockopt(descriptor, level, name, &value, sizeof value);
}

static channel *open_tls_channel(struct event_base *loop, int descriptor, bool accepting) {
    set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, true);
    return channel_open(loop, descriptor, tls_layer_create(accepting));
}

channel *network_connect(struct event_base *loop, struct sockaddr_in address,
                         uint32_t timeout_seconds, int *descriptor) {
    *descriptor = open_socket();
    if (*descriptor < 0 || (connect(*descriptor, (const void *)&address, sizeof address) != 0 &&
                            errno != EINPROGRESS)) {
        error_set_from_errno("cannot connect");
        if (*descriptor >= 0)
            close(*descriptor);
        return nullptr;
    }
    uint32_t interval = timeout_seconds / MAX_KEEPALIVE_PROBES + 1;
    set_option(*descriptor, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(*descriptor, IPPROTO_TCP, TCP_KEEPIDLE, interval);
    set_option(*descriptor, IPPROTO_TCP, TCP_KEEPINTVL, interval);
    set_option(*descriptor, IPPROTO_TCP, TCP_KEEPCNT, timeout_seconds / interval);
    return open_tls_channel(loop, *descriptor, false);
}

bool network_has_timed_out(int descriptor, uint32_t timeout_seconds) {
    struct tcp_info info = {};
    socklen_t size = sizeof info;
    getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size);
    return info.tcpi_retransmits > 0 && info.tcpi_state == TCP_ESTABLISHED &&
           info.tcpi_last_ack_recv / 1000 >= timeout_seconds;
}

/* Listener */

static channel *release_connection(pending_connection *self) {
    channel *connection = self->connection;
    self->connection = nullptr;
    event_add(self->owner->accept_event, nullptr);
    return connection;
}

static void reject_connection(void *self) {
    channel_close(release_connection(self));
}

static void on_first_message(void *context, const message_header *message) {
    pending_connection *self = context;
    self->owner->on_authenticated(self->owner->owner, release_connection(self), self->address,
                                  message);
}

static pending_connection *find_free_slot(network_listener *self) {
    for (size_t i = 0; i < MAX_PENDING_CONNECTIONS; i++)
        if (!self->pending_connections[i].connection)
            return &self->pending_connections[i];
    return nullptr;
}

/* If no slot or file descriptor is available, stops accepting until a slot is released or
 * `timeout_timer` fires. */
static void on_connection(evutil_socket_t listen_socket, short events, void *context) {
    static const channel_handlers handlers = {on_first_message, reject_connection};
    (void)events;
    network_listener *self = context;
    pending_connection *pending = find_free_slot(self);
    struct sockaddr_in from = {};
    socklen_t size = sizeof from;
    int descriptor = pending ? accept4(listen_socket, (void *)&from, &size, SOCK_CLOEXEC) : -1;
    if (descriptor < 0) {
        event_del(self->accept_event);
        return;
    }
    channel *connection = open_tls_channel(self->loop, descriptor, true);
    *pending = (pending_connection){self, connection, from.sin_addr,
                                    clock_get_seconds() + self->timeout_seconds};
    channel_listen(connection, &handlers, pending);
}

static void on_timeout_timer(evutil_socket_t descriptor, short events, void *context) {
    (void)descriptor, (void)events;
    network_listener *self = context;
    for (size_t i = 0; i < MAX_PENDING_CONNECTIONS; i++)
        if (self->pending_connections[i].connection &&
            clock_get_seconds() > self->pending_connections[i].deadline)
            reject_connection(&self->pending_connections[i]);
    event_add(self->accept_event, nullptr);
}

network_listener *network_listener_open(struct event_base *loop, uint32_t timeout_seconds,
                                        network_connection_handler *on_authenticated, void *owner) {
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    int listen_socket = open_socket();
    if (listen_socket < 0 || bind(listen_socket, (void *)&address, size) != 0 ||
        listen(listen_socket, SOMAXCONN) != 0 ||
        getsockname(listen_socket, (void *)&address, &size) != 0) {
        error_set_from_errno("cannot listen for other nodes");
        if (listen_socket >= 0)
            close(listen_socket);
        return nullptr;
    }
    network_listener *self = NEW(network_listener);
    *self = (network_listener){loop, .port = address.sin_port, .timeout_seconds = timeout_seconds,
                               on_authenticated, owner};
    self->accept_event = event_new(loop, listen_socket, EV_READ | EV_PERSIST, on_connection, self);
    self->timeout_timer = event_new(loop, -1, EV_PERSIST, on_timeout_timer, self);
    event_add(self->accept_event, nullptr);
    event_add(self->timeout_timer, &(struct timeval){.tv_sec = 1});
    return self;
}

in_port_t network_listener_port(const network_listener *self) {
    return self->port;
}

void network_listener_close(network_listener *self) {
    if (!self)
        return;
    for (size_t i = 0; i < MAX_PENDING_CONNECTIONS; i++)
        channel_close(self->pending_connections[i].connection);
    int listen_socket = event_get_fd(self->accept_event);
    event_free(self->accept_event);
    event_free(self->timeout_timer);
    close(listen_socket);
    free(self);
}
