/* A channel layer that runs OpenSSL over in-memory buffers. */
#include "cluster/tls.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPENSSL_FUNCTIONS(X)                                                                       \
    X(BIO_get_data)                                                                                \
    X(BIO_meth_new)                                                                                \
    X(BIO_meth_set_ctrl)                                                                           \
    X(BIO_meth_set_read)                                                                           \
    X(BIO_meth_set_write)                                                                          \
    X(BIO_new)                                                                                     \
    X(BIO_set_data)                                                                                \
    X(BIO_set_flags)                                                                               \
    X(BIO_set_init)                                                                                \
    X(ERR_clear_error)                                                                             \
    X(SSL_CTX_ctrl)                                                                                \
    X(SSL_CTX_new)                                                                                 \
    X(SSL_CTX_set_ciphersuites)                                                                    \
    X(SSL_CTX_set_num_tickets)                                                                     \
    X(SSL_CTX_set_psk_client_callback)                                                             \
    X(SSL_CTX_set_psk_server_callback)                                                             \
    X(SSL_do_handshake)                                                                            \
    X(SSL_free)                                                                                    \
    X(SSL_get_error)                                                                               \
    X(SSL_new)                                                                                     \
    X(SSL_read)                                                                                    \
    X(SSL_set_accept_state)                                                                        \
    X(SSL_set_bio)                                                                                 \
    X(SSL_set_connect_state)                                                                       \
    X(SSL_set_verify)                                                                              \
    X(SSL_write_ex)                                                                                \
    X(TLS_method)

#define OPENSSL_MEMBER(name) typeof(&(name)) name; /* NOLINT(bugprone-macro-parentheses) */

constexpr int RECORD_SIZE = 16 * 1024;

static struct {
    OPENSSL_FUNCTIONS(OPENSSL_MEMBER)
} openssl;

static SSL_CTX *context;
static BIO_METHOD *buffer_methods;
static tls_secret key;

/* OpenSSL reads and writes the channel's buffers, and leaves the socket to the channel. */
typedef struct tls_layer {
    channel_layer base;
    SSL *session;
    slice incoming; /* bytes not yet decrypted */
    byte_buffer *outgoing;
} tls_layer;

static bool load_openssl() {
    void *library = dlopen("libssl.so.3", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
#define FIND(name) found = found && (openssl.name = dlsym(library, #name)) != nullptr;
    OPENSSL_FUNCTIONS(FIND)
#undef FIND
    return found ||
           error_set(ERROR_INPUT, "--cluster needs OpenSSL 3 (Debian's libssl3): %s", dlerror());
}

static int read_incoming(BIO *buffers, char *bytes, int capacity) {
    slice *remaining = &((tls_layer *)openssl.BIO_get_data(buffers))->incoming;
    uint32_t size = MIN_OF(remaining->size, (uint32_t)capacity);
    if (size == 0) {
        openssl.BIO_set_flags(buffers, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY);
        return -1;
    }
    memcpy(bytes, message_take(&remaining->data, size), size);
    remaining->size -= size;
    return (int)size;
}

static int write_outgoing(BIO *buffers, const char *bytes, int size) {
    byte_buffer_append(((tls_layer *)openssl.BIO_get_data(buffers))->outgoing, bytes, (size_t)size);
    return size;
}

static long control_buffers(BIO *buffers, int command, long number, void *pointer) {
    (void)buffers, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static bool define_buffer_methods() {
    buffer_methods = openssl.BIO_meth_new(BIO_TYPE_SOURCE_SINK, "channel");
    return buffer_methods && openssl.BIO_meth_set_read(buffer_methods, read_incoming) &&
           openssl.BIO_meth_set_write(buffer_methods, write_outgoing) &&
           openssl.BIO_meth_set_ctrl(buffer_methods, control_buffers);
}

static unsigned copy_key(SSL *session, const char *identity, unsigned char *bytes,
                         unsigned capacity) {
    (void)session, (void)identity;
    if (capacity < sizeof key)
        return 0;
    memcpy(bytes, &key, sizeof key);
    return sizeof key;
}

static unsigned copy_identity_and_key(SSL *session, const char *hint, char *identity,
                                      unsigned identity_capacity, unsigned char *bytes,
                                      unsigned capacity) {
    (void)snprintf(identity, identity_capacity, "sinter");
    return copy_key(session, hint, bytes, capacity);
}

bool tls_start(const tls_secret *secret) {
    key = *secret;
    if (context)
        return true;
    if (!load_openssl())
        return false;
    SSL_CTX *new_context = openssl.SSL_CTX_new(openssl.TLS_method());
    if (!new_context || !define_buffer_methods() ||
        !openssl.SSL_CTX_ctrl(new_context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION,
                              nullptr) ||
        !openssl.SSL_CTX_set_ciphersuites(new_context, "TLS_AES_128_GCM_SHA256"))
        return error_set(ERROR_IO, "this OpenSSL does not offer TLS 1.3 with AES-128-GCM");
    openssl.SSL_CTX_set_psk_client_callback(new_context, copy_identity_and_key);
    openssl.SSL_CTX_set_psk_server_callback(new_context, copy_key);
    openssl.SSL_CTX_set_num_tickets(new_context, 0);
    context = new_context;
    return true;
}

/* A write fails only if the session has failed, which the next read reports. */
static void encrypt_messages(channel_layer *base, byte_buffer *messages, byte_buffer *outgoing) {
    tls_layer *self = (tls_layer *)base;
    self->outgoing = outgoing;
    if (openssl.SSL_do_handshake(self->session) == 1 && messages->size > 0) {
        size_t written = 0;
        openssl.SSL_write_ex(self->session, messages->data, messages->size, &written);
        messages->size = 0;
    }
}

static bool decrypt_messages(channel_layer *base, slice incoming, byte_buffer *messages,
                             byte_buffer *outgoing) {
    tls_layer *self = (tls_layer *)base;
    self->incoming = incoming;
    self->outgoing = outgoing;
    openssl.ERR_clear_error();
    int size = 0;
    do {
        messages->size += (size_t)size;
        size = openssl.SSL_read(self->session, byte_buffer_reserve(messages, RECORD_SIZE),
                                RECORD_SIZE);
    } while (size > 0);
    self->incoming.size = 0;
    return openssl.SSL_get_error(self->session, size) == SSL_ERROR_WANT_READ;
}

static void destroy_layer(channel_layer *base) {
    openssl.SSL_free(((tls_layer *)base)->session);
    free(base);
}

channel_layer *tls_layer_create(bool accepting) {
    tls_layer *self = NEW(tls_layer);
    *self = (tls_layer){{encrypt_messages, decrypt_messages, destroy_layer},
                        .session = openssl.SSL_new(context)};
    BIO *buffers = openssl.BIO_new(buffer_methods);
    if (!self->session || !buffers)
        abort(); /* out of memory */
    openssl.BIO_set_data(buffers, self);
    openssl.BIO_set_init(buffers, true);
    openssl.SSL_set_bio(self->session, buffers, buffers);
    /* Only the pre-shared key can complete a handshake: the server has no certificate, and the
     * client trusts no certificate authority. */
    openssl.SSL_set_verify(self->session, accepting ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, nullptr);
    (accepting ? openssl.SSL_set_accept_state : openssl.SSL_set_connect_state)(self->session);
    return &self->base;
}
