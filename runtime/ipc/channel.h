/* One end of a message stream on an event loop. Sending never blocks, fails or calls a handler; an
 * error is reported later through the `closed` handler. */
#pragma once

#include "ipc/message.h"

struct event_base;

typedef struct channel channel;

typedef struct channel_handlers {
    /* `message` is valid only during the call. */
    void (*receive)(void *owner, const message_header *message);

    /* The peer closed the stream, and all its messages were delivered. The owner must call
     * channel_close. */
    void (*closed)(void *owner);
} channel_handlers;

/* A transform between messages and the socket, such as encryption. An implementation embeds this
 * struct as its first member. */
typedef struct channel_layer channel_layer;
struct channel_layer {
    /* Moves `messages` to `outgoing`, or leaves them buffered until the layer is ready. */
    void (*wrap)(channel_layer *self, byte_buffer *messages, byte_buffer *outgoing);

    /* Decodes `incoming` into `messages`, and appends any protocol reply to `outgoing`. Returns
     * false to end the stream. */
    bool (*unwrap)(channel_layer *self, slice incoming, byte_buffer *messages,
                   byte_buffer *outgoing);

    void (*destroy)(channel_layer *self);
};

/* Takes ownership of `socket`, which may still be connecting, and of `layer` (optional). */
NODISCARD channel *channel_open(struct event_base *loop, int socket, channel_layer *layer);

/* Creates two connected in-process ends, which exchange messages without system calls. */
void channel_create_pair(struct event_base *loop, channel *ends[2]);

/* Must be called before the loop next runs. */
void channel_listen(channel *self, const channel_handlers *handlers, void *owner);

/* The body is `header.size` bytes. */
void channel_send(channel *self, message_header header, const void *body);

/* The number of bytes not yet written to the socket. */
size_t channel_backlog_bytes(const channel *self);

/* Discards unsent and undelivered messages. Safe to call from a handler. `self` may be nullptr. */
void channel_close(channel *self);
