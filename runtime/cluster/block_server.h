/* Serves the blocks in a directory to other hosts. */
#pragma once

#include "ipc/channel.h"

/* Takes ownership of `connection`, and serves `request` and all later requests until the peer
 * closes. Borrows `directory`. */
void block_server_add_client(const char *directory, channel *connection,
                             const message_header *request);
