/* Replies to each fetch_request with one chunk of a block. */
#include "cluster/block_server.h"

#include "base/memory.h"
#include "storage/block_path.h"

#include <stdlib.h>
#include <string.h>

/* A worker requests many first chunks at once, but later chunks one at a time. */
constexpr int FIRST_CHUNK_SIZE = 256 * 1024;
constexpr int LATER_CHUNK_SIZE = 1024 * 1024;

typedef struct client {
    const char *directory;
    channel *connection;
} client;

static void send_reply(const client *self, message_header header, const fetch_request *request) {
    static block_extractor *extractor;
    static byte_buffer body;
    if (!extractor)
        extractor = block_extractor_create();

    fetch_reply reply = {.request_id = request->request_id, .cursor = request->cursor};
    size_t size = reply.cursor.next_extent == 0 ? FIRST_CHUNK_SIZE : LATER_CHUNK_SIZE;
    const char *path = block_path(self->directory, request->location.block);
    body.size = 0;
    byte_buffer_append(&body, &reply, sizeof reply);
    reply.lost =
        !block_extract(extractor, request->location.block, path, &reply.cursor, size, &body);
    if (reply.lost) {
        body.size = sizeof reply;
        byte_buffer_append(&body, error_get_message(), strlen(error_get_message()) + 1);
    }
    memcpy(body.data, &reply, sizeof reply);
    header.type = MESSAGE_FETCH_REPLY;
    header.size = (uint32_t)body.size;
    channel_send(self->connection, header, body.data);
}

static void on_requests(void *self, const message_header *message) {
    const fetch_request *requests = message_body(message);
    for (size_t i = 0; i < message->size / sizeof *requests; i++)
        send_reply(self, *message, &requests[i]);
}

static void on_closed(void *self) {
    channel_close(((client *)self)->connection);
    free(self);
}

void block_server_add_client(const char *directory, channel *connection,
                             const message_header *request) {
    static const channel_handlers handlers = {on_requests, on_closed};
    client *self = NEW(client);
    *self = (client){directory, connection};
    channel_listen(connection, &handlers, self);
    on_requests(self, request);
}
