/* Message framing: headers, bodies and padding. */
#include "ipc/message.h"

#include <string.h>

size_t message_begin(byte_buffer *messages, message_header header) {
    size_t offset = messages->size;
    byte_buffer_append(messages, &header, sizeof header);
    return offset;
}

void message_end(byte_buffer *messages, size_t offset) {
    static const char padding[MESSAGE_ALIGNMENT];
    uint32_t size = (uint32_t)(messages->size - offset - sizeof(message_header));
    memcpy(messages->data + offset + offsetof(message_header, size), &size, sizeof size);
    byte_buffer_append(messages, padding, -size % MESSAGE_ALIGNMENT);
}

void message_append(byte_buffer *messages, message_header header, const void *body) {
    size_t offset = message_begin(messages, header);
    byte_buffer_append(messages, body, header.size);
    message_end(messages, offset);
}

size_t message_total_size(const message_header *header) {
    return sizeof *header + header->size + -header->size % MESSAGE_ALIGNMENT;
}

const void *message_body(const message_header *header) {
    return header + 1;
}

const void *message_take(const char **cursor, size_t size) {
    const char *start = *cursor;
    *cursor += size;
    return start;
}
