/* TLS 1.3 between hosts, with the cluster's secret as a pre-shared key and no certificates. OpenSSL
 * is loaded with dlopen, because linking it would slow every startup. */
#pragma once

#include "ipc/channel.h"

constexpr int TLS_SECRET_SIZE = 32;

typedef struct tls_secret {
    unsigned char bytes[TLS_SECRET_SIZE];
} tls_secret;

/* Sets `secret` as the key for all later connections of this process. */
NODISCARD bool tls_start(const tls_secret *secret);

/* Creates a channel layer that passes no data until the peer has proved that it has the secret. */
NODISCARD channel_layer *tls_layer_create(bool accepting);
