/* Per-host connections for fetch requests, with reply timeouts. */
#include "cluster/peer_connections.h"

#include "base/memory.h"
#include "cluster/network.h"

typedef struct peer {
    peer_connections *owner;
    uint32_t host;
    struct sockaddr_in address;
    channel *connection;
    bool is_lost;
    size_t pending_request_count;
    uint32_t silent_seconds;
} peer;

struct peer_connections {
    struct event_base *loop;
    supervisor *local;
    uint32_t timeout_seconds;
    uint32_t count;
    peer *peers;
};

static void disconnect_peer(void *context) {
    peer *self = context;
    channel_close(self->connection);
    self->connection = nullptr;
    self->pending_request_count = 0;
    self->silent_seconds = 0;
    byte_buffer notification = {};
    message_append(&notification, (message_header){.size = sizeof self->host, MESSAGE_UNREACHABLE},
                   &self->host);
    supervisor_handle_message(self->owner->local, (const void *)notification.data);
    byte_buffer_free(&notification);
}

static void on_reply(void *context, const message_header *message) {
    peer *self = context;
    self->pending_request_count--;
    self->silent_seconds = 0;
    supervisor_handle_message(self->owner->local, message);
}

static bool ensure_connected(peer *self) {
    static const channel_handlers handlers = {on_reply, disconnect_peer};
    if (self->connection || self->is_lost)
        return self->connection;
    int descriptor = -1;
    self->connection = network_connect(self->owner->loop, self->address,
                                       self->owner->timeout_seconds, &descriptor);
    if (self->connection)
        channel_listen(self->connection, &handlers, self);
    return self->connection;
}

static void forward_fetch(void *context, message_header header, const void *body) {
    const fetch_request *requests = body;
    peer *block_owner = &((peer_connections *)context)->peers[requests[0].location.host];
    if (!ensure_connected(block_owner)) {
        disconnect_peer(block_owner);
        return;
    }
    block_owner->pending_request_count += header.size / sizeof *requests;
    channel_send(block_owner->connection, header, body);
}

peer_connections *peer_connections_create(struct event_base *loop, supervisor *local,
                                          const struct sockaddr_in *addresses, uint32_t count,
                                          uint32_t timeout_seconds) {
    peer_connections *self = NEW(peer_connections);
    *self = (peer_connections){loop, local, timeout_seconds, count,
                               memory_allocate_zeroed(count, sizeof(peer))};
    for (uint32_t host = 0; host < count; host++)
        self->peers[host] = (peer){self, host, .address = addresses[host]};
    supervisor_set_fetch_handler(local, forward_fetch, self);
    return self;
}

/* Skips the driver, which does not reply while it runs user code. */
void peer_connections_check_timeouts(peer_connections *self) {
    for (uint32_t host = DRIVER_HOST + 1; host < self->count; host++) {
        peer *remote = &self->peers[host];
        if (remote->pending_request_count > 0 && ++remote->silent_seconds > self->timeout_seconds)
            disconnect_peer(remote);
    }
}

void peer_connections_mark_lost(peer_connections *self, uint32_t host) {
    self->peers[host].is_lost = true;
    disconnect_peer(&self->peers[host]);
}
