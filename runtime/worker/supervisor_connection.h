/* A worker's blocking connection to its supervisor. The worker exits if the connection closes. */
#pragma once

#include "ipc/message.h"

/* Starts a message. The caller appends the body to the returned buffer. */
byte_buffer *supervisor_connection_begin_message(message_type type);

/* Ends the message, which may stay buffered until supervisor_connection_flush. */
void supervisor_connection_end_message();

void supervisor_connection_flush();

/* Waits for the next message, and reads it into `storage`. */
const message_header *supervisor_connection_receive(byte_buffer *storage);
