/* Buffered message channels over a non-blocking socket or an in-process pair. */
#include "ipc/channel.h"

#include "base/memory.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int READ_SIZE = 256 * 1024;
constexpr int MAX_IDLE_CAPACITY = 4 << 20; /* an empty buffer above this capacity is freed */

struct channel {
    int socket;    /* -1 in a pair */
    channel *peer; /* the other end of a pair */
    struct event *readable;
    struct event *writable;
    byte_buffer input;
    byte_buffer output;
    size_t sent; /* bytes of `output` already sent */
    channel_layer *layer;
    byte_buffer unwrapped_output;
    const channel_handlers *handlers;
    void *owner;
    bool delivering;
    bool closed;
};

static void remove_prefix(byte_buffer *buffer, size_t size) {
    buffer->size -= size;
    if (buffer->size > 0 && size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size);
    else if (buffer->size == 0 && buffer->capacity > MAX_IDLE_CAPACITY)
        byte_buffer_free(buffer);
}

static void destroy_channel(channel *self) {
    event_free(self->readable);
    if (self->socket >= 0) {
        event_free(self->writable);
        close(self->socket);
    }
    if (self->layer)
        self->layer->destroy(self->layer);
    byte_buffer_free(&self->unwrapped_output);
    byte_buffer_free(&self->input);
    byte_buffer_free(&self->output);
    free(self);
}

/* Passes each complete message to `receive`. Returns false if a handler closed the channel. */
static bool deliver_messages(channel *self) {
    size_t consumed_size = 0;
    self->delivering = true;
    while (!self->closed && self->input.size - consumed_size >= sizeof(message_header)) {
        const message_header *message = (const void *)(self->input.data + consumed_size);
        if (self->input.size - consumed_size < message_total_size(message))
            break;
        consumed_size += message_total_size(message);
        self->handlers->receive(self->owner, message);
    }
    self->delivering = false;
    if (self->closed) {
        destroy_channel(self);
        return false;
    }
    remove_prefix(&self->input, consumed_size);
    return true;
}

static bool would_block() {
    return errno == EAGAIN || errno == EINTR;
}

static void write_available(channel *self) {
    ssize_t size = send(self->socket, self->output.data + self->sent,
                        self->output.size - self->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size >= 0) {
        self->sent += (size_t)size;
    } else if (!would_block()) {
        shutdown(self->socket, SHUT_RDWR);
        self->sent = self->output.size;
    }
    if (self->sent >= self->output.size / 2) {
        remove_prefix(&self->output, self->sent);
        self->sent = 0;
    }
    if (self->output.size > 0)
        event_add(self->writable, nullptr);
}

static void on_writable(evutil_socket_t socket, short events, void *context) {
    (void)socket, (void)events;
    write_available(context);
}

static void flush_output(channel *self) {
    if (self->layer)
        self->layer->wrap(self->layer, &self->unwrapped_output, &self->output);
    if (self->output.size > 0 && !event_pending(self->writable, EV_WRITE, nullptr))
        write_available(self);
}

/* Returns false at the end of the stream. */
static bool read_available(channel *self) {
    static char wrapped[READ_SIZE];
    char *destination = self->layer ? wrapped : byte_buffer_reserve(&self->input, READ_SIZE);
    ssize_t size = recv(self->socket, destination, READ_SIZE, MSG_DONTWAIT);
    if (size <= 0)
        return size < 0 && would_block();
    if (!self->layer) {
        self->input.size += (size_t)size;
        return true;
    }
    slice incoming = {wrapped, (uint32_t)size};
    bool is_open = self->layer->unwrap(self->layer, incoming, &self->input, &self->output);
    flush_output(self); /* a handshake may produce output or unblock messages */
    return is_open;
}

static void on_readable(evutil_socket_t socket, short events, void *context) {
    (void)socket, (void)events;
    channel *self = context;
    bool is_open = read_available(self);
    if (deliver_messages(self) && !is_open)
        self->handlers->closed(self->owner);
}

/* In a pair, sent messages stay in the sender's `output` until this callback, because the receiver
 * may be iterating over its `input`. */
static void on_peer_sent(evutil_socket_t socket, short events, void *context) {
    (void)socket, (void)events;
    channel *self = context;
    if (!self->peer)
        return;
    byte_buffer empty_buffer = self->input;
    self->input = self->peer->output;
    self->peer->output = empty_buffer;
    deliver_messages(self);
}

channel *channel_open(struct event_base *loop, int socket, channel_layer *layer) {
    channel *self = NEW(channel);
    self->layer = layer;
    self->socket = socket;
    self->readable = event_new(loop, socket, EV_READ | EV_PERSIST, on_readable, self);
    self->writable = event_new(loop, socket, EV_WRITE, on_writable, self);
    event_add(self->readable, nullptr);
    return self;
}

void channel_create_pair(struct event_base *loop, channel *ends[2]) {
    for (int i = 0; i < 2; i++) {
        ends[i] = NEW(channel);
        ends[i]->socket = -1;
        ends[i]->readable = event_new(loop, -1, 0, on_peer_sent, ends[i]);
    }
    ends[0]->peer = ends[1];
    ends[1]->peer = ends[0];
}

void channel_listen(channel *self, const channel_handlers *handlers, void *owner) {
    self->handlers = handlers;
    self->owner = owner;
}

void channel_send(channel *self, message_header header, const void *body) {
    message_append(self->layer ? &self->unwrapped_output : &self->output, header, body);
    if (self->peer)
        event_active(self->peer->readable, EV_READ, 0);
    else if (self->socket >= 0)
        flush_output(self);
}

size_t channel_backlog_bytes(const channel *self) {
    return self->socket >= 0 ? self->output.size - self->sent : 0;
}

void channel_close(channel *self) {
    if (!self)
        return;
    if (self->peer)
        self->peer->peer = nullptr;
    self->closed = true;
    if (!self->delivering)
        destroy_channel(self);
}
