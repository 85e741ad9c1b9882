/* libcurl, libcrypto and expat, loaded on first use: linking them would slow every startup. */
#pragma once

#include "base/prelude.h"

#define CURL_DISABLE_TYPECHECK /* the checks are macros named after the functions */
#include <curl/curl.h>
#include <expat.h>
#include <openssl/evp.h>

#define S3_CURL_FUNCTIONS(X)                                                                       \
    X(curl_easy_init)                                                                              \
    X(curl_easy_cleanup)                                                                           \
    X(curl_easy_reset)                                                                             \
    X(curl_easy_setopt)                                                                            \
    X(curl_easy_perform)                                                                           \
    X(curl_easy_getinfo)                                                                           \
    X(curl_easy_header)                                                                            \
    X(curl_easy_strerror)                                                                          \
    X(curl_getdate)                                                                                \
    X(curl_slist_append)                                                                           \
    X(curl_slist_free_all)

#define S3_CRYPTO_FUNCTIONS(X)                                                                     \
    X(EVP_EncodeBlock)                                                                             \
    X(EVP_Q_digest)                                                                                \
    X(EVP_Q_mac)

#define S3_EXPAT_FUNCTIONS(X)                                                                      \
    X(XML_Parse)                                                                                   \
    X(XML_ParserCreate)                                                                            \
    X(XML_ParserFree)                                                                              \
    X(XML_SetCharacterDataHandler)                                                                 \
    X(XML_SetElementHandler)                                                                       \
    X(XML_SetStartDoctypeDeclHandler)                                                              \
    X(XML_SetUserData)                                                                             \
    X(XML_StopParser)

#define S3_FUNCTION_POINTER(name) typeof(&(name)) name; /* NOLINT(bugprone-macro-parentheses) */

typedef struct s3_library_functions {
    S3_CURL_FUNCTIONS(S3_FUNCTION_POINTER)
    S3_CRYPTO_FUNCTIONS(S3_FUNCTION_POINTER)
    S3_EXPAT_FUNCTIONS(S3_FUNCTION_POINTER)
} s3_library_functions;

/* Valid once s3_libraries_load has succeeded. */
extern s3_library_functions s3_libraries;

/* Not thread-safe. */
NODISCARD bool s3_libraries_load();
