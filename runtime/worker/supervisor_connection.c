/* Buffered, blocking message I/O on CHILD_SUPERVISOR_DESCRIPTOR. */
#include "worker/supervisor_connection.h"

#include "base/child_process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int FLUSH_SIZE = 128 * 1024;

static byte_buffer output;
static size_t open_message_offset;

/* Returns the byte count in `result`, or 0 after EINTR. Exits on end of stream or any other
 * error. */
static size_t check_transfer_size(ssize_t result) {
    if (result == 0 || (result < 0 && errno != EINTR))
        _exit(EXIT_FAILURE);
    return result < 0 ? 0 : (size_t)result;
}

byte_buffer *supervisor_connection_begin_message(message_type type) {
    open_message_offset = message_begin(&output, (message_header){.type = type});
    return &output;
}

void supervisor_connection_end_message() {
    message_end(&output, open_message_offset);
    if (output.size >= FLUSH_SIZE)
        supervisor_connection_flush();
}

void supervisor_connection_flush() {
    for (size_t sent = 0; sent < output.size;)
        sent += check_transfer_size(send(CHILD_SUPERVISOR_DESCRIPTOR, output.data + sent,
                                         output.size - sent, MSG_NOSIGNAL));
    output.size = 0;
}

static const message_header *read_until_size(byte_buffer *storage, size_t size) {
    while (storage->size < size) {
        size_t missing_size = size - storage->size;
        storage->size += check_transfer_size(read(
            CHILD_SUPERVISOR_DESCRIPTOR, byte_buffer_reserve(storage, missing_size), missing_size));
    }
    return (const void *)storage->data;
}

const message_header *supervisor_connection_receive(byte_buffer *storage) {
    storage->size = 0;
    return read_until_size(storage,
                           message_total_size(read_until_size(storage, sizeof(message_header))));
}
