/* Pipelined, chunked fetching of remote blocks through the supervisor. */
#include "worker/block_fetcher.h"

#include "base/memory.h"
#include "storage/frame.h"
#include "worker/partition_attempt.h"
#include "worker/supervisor_connection.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_TRANSFERS = 16; /* blocks in flight per fetcher */

typedef struct transfer {
    fetch_request request; /* the latest request */
    bool waiting;
    byte_buffer reply_message; /* a MESSAGE_FETCH_REPLY; empty if the host was unreachable */
} transfer;

struct block_fetcher {
    block_fetcher *older;
    const block_location *next_location;
    const block_location *end;
    partition_span buckets;

    transfer
        transfers[MAX_TRANSFERS]; /* ring buffer; the current transfer is at `finished_count` */
    uint64_t started_count;
    uint64_t finished_count;

    byte_buffer chunk;
    kernel *chunk_reader;
    bool is_last_chunk;
    uint64_t bytes;
};

/* Head of the list of all fetchers. A reply for any fetcher may arrive while another is waiting. */
static block_fetcher *newest;
static uint64_t last_request_id;

static void swap_buffers(byte_buffer *a, byte_buffer *b) {
    byte_buffer temporary = *a;
    *a = *b;
    *b = temporary;
}

/* Requests */

static void append_request(byte_buffer *body, transfer *pending) {
    pending->request.request_id = ++last_request_id;
    pending->waiting = true;
    byte_buffer_append(body, &pending->request, sizeof pending->request);
}

/* Sends the requests of the transfers from index `first` on, in one message per host. */
static void send_requests(block_fetcher *self, uint64_t first) {
    for (uint64_t i = first; i < self->started_count; i++) {
        if (self->transfers[i % MAX_TRANSFERS].waiting)
            continue;
        uint32_t host = self->transfers[i % MAX_TRANSFERS].request.location.host;
        byte_buffer *body = supervisor_connection_begin_message(MESSAGE_FETCH);
        for (uint64_t j = i; j < self->started_count; j++)
            if (self->transfers[j % MAX_TRANSFERS].request.location.host == host)
                append_request(body, &self->transfers[j % MAX_TRANSFERS]);
        supervisor_connection_end_message();
    }
    supervisor_connection_flush();
}

static void start_transfers(block_fetcher *self) {
    uint64_t first = self->started_count;
    block_cursor start = {.first_bucket = self->buckets.first,
                          .end_bucket = self->buckets.first + self->buckets.count};
    for (; self->next_location < self->end &&
           self->started_count - self->finished_count < MAX_TRANSFERS;
         self->next_location++)
        if (self->next_location->host != partition_attempt_get()->host)
            self->transfers[self->started_count++ % MAX_TRANSFERS].request =
                (fetch_request){.location = *self->next_location, .cursor = start};
    send_requests(self, first);
}

/* Replies */

static void match_reply(transfer *pending, byte_buffer *received) {
    const message_header *message = (const void *)received->data;
    if (message->type == MESSAGE_UNREACHABLE) {
        pending->waiting =
            *(const uint32_t *)message_body(message) != pending->request.location.host;
        pending->reply_message.size = 0;
    } else if (((const fetch_reply *)message_body(message))->request_id ==
               pending->request.request_id) {
        pending->waiting = false;
        swap_buffers(&pending->reply_message, received);
        received->size = 0;
    }
}

static void receive_reply() {
    static byte_buffer received;
    supervisor_connection_receive(&received);
    for (block_fetcher *fetcher = newest; fetcher; fetcher = fetcher->older)
        for (uint32_t i = 0; i < MAX_TRANSFERS && received.size > 0; i++)
            if (fetcher->transfers[i].waiting)
                match_reply(&fetcher->transfers[i], &received);
}

/* Reading */

static bool open_next_chunk(block_fetcher *self) {
    transfer *current = &self->transfers[self->finished_count % MAX_TRANSFERS];
    while (current->waiting)
        receive_reply();
    if (current->reply_message.size == 0)
        return error_set(ERROR_BLOCK_LOST, "the node that stores the block is unreachable");
    swap_buffers(&self->chunk, &current->reply_message);
    const message_header *message = (const void *)self->chunk.data;
    const char *body = message_body(message);
    const fetch_reply *reply = message_take(&body, sizeof *reply);
    if (reply->lost)
        return error_set(ERROR_BLOCK_LOST, "on another node: %s", body);

    self->bytes += reply->cursor.bytes_read - current->request.cursor.bytes_read;
    self->chunk_reader = frame_reader_create(body, message->size - sizeof *reply);
    self->is_last_chunk = reply->cursor.at_end;
    if (!self->is_last_chunk) {
        current->request.cursor = reply->cursor;
        append_request(supervisor_connection_begin_message(MESSAGE_FETCH), current);
        supervisor_connection_end_message();
        supervisor_connection_flush();
    }
    return true;
}

static bool read_block(block_fetcher *self, const batch **records) {
    for (*records = nullptr;;) {
        if (self->chunk_reader && !kernel_next(self->chunk_reader, records))
            return false;
        if (*records)
            return true;
        kernel_destroy(self->chunk_reader);
        self->chunk_reader = nullptr;
        if (self->is_last_chunk)
            return true;
        if (!open_next_chunk(self))
            return false;
    }
}

bool block_fetcher_next(block_fetcher *self, const batch **records) {
    bool succeeded = read_block(self, records);
    if (!*records) {
        self->is_last_chunk = false;
        if (self->started_count - ++self->finished_count <= MAX_TRANSFERS / 2)
            start_transfers(self);
    }
    return succeeded;
}

block_fetcher *block_fetcher_create(const block_location *locations, uint32_t count,
                                    partition_span buckets) {
    const block_location *end = locations + count;
    while (locations < end && locations->host == partition_attempt_get()->host)
        locations++;
    if (locations == end)
        return nullptr;
    block_fetcher *self = NEW(block_fetcher);
    *self = (block_fetcher){
        .older = newest, .next_location = locations, .end = end, .buckets = buckets};
    newest = self;
    start_transfers(self);
    return self;
}

uint64_t block_fetcher_bytes(const block_fetcher *self) {
    return self->bytes;
}

void block_fetcher_destroy(block_fetcher *self) {
    if (!self)
        return;
    block_fetcher **link = &newest;
    while (*link != self)
        link = &(*link)->older;
    *link = self->older;
    for (uint32_t i = 0; i < MAX_TRANSFERS; i++)
        byte_buffer_free(&self->transfers[i].reply_message);
    kernel_destroy(self->chunk_reader);
    byte_buffer_free(&self->chunk);
    free(self);
}
