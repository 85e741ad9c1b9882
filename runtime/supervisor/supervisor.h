/* The supervisor of one host. It starts and kills workers and deletes blocks as the driver
 * requests, and forwards messages and stdout between the driver and the workers. It runs no user
 * code. */
#pragma once

#include "ipc/channel.h"

typedef struct supervisor supervisor;

/* Borrows its arguments. The caller listens on `driver`, and passes each message to
 * supervisor_handle_message. */
NODISCARD supervisor *supervisor_create(struct event_base *loop, channel *driver,
                                        const char *directory, uint32_t host, uint32_t slot_count);

/* Handles a message from the driver, or a reply to a fetch. */
void supervisor_handle_message(supervisor *self, const message_header *message);

/* Sets the handler for the workers' MESSAGE_FETCH. Replies must carry the slot and generation of
 * `header`. */
void supervisor_set_fetch_handler(supervisor *self,
                                  void (*fetch)(void *owner, message_header header,
                                                const void *body),
                                  void *owner);

/* Kills the workers and waits for them. */
void supervisor_destroy(supervisor *self);
