#include "io/file_signatures.h"

#include "base/error.h"

#include <string.h>
#include <strings.h>

typedef struct file_signature {
    const char *magic; /* ? matches any byte */
    size_t size;
    const char *error_message;
} file_signature;

#define SIGNATURE(magic, error_message) {magic, sizeof(magic) - 1, error_message}
#define RENAME(extension)                                                                          \
    "is compressed, not text; decompress it, or give it the extension " extension
#define DECOMPRESS(format) "is compressed, not text; decompress it, as " format " is not supported"
#define CONVERT(format) "is " format " file, not text; convert it to CSV or JSON"

/* A magic number that is printable includes the bytes after it, so that no ordinary text matches.
 */
static const file_signature SIGNATURES[] = {
    SIGNATURE("\x1F\x8B\x08", RENAME(".gz")),
    SIGNATURE("\x28\xB5\x2F\xFD", RENAME(".zst")),
    SIGNATURE("?\x2A\x4D\x18", RENAME(".zst")), /* a skippable frame, as pzstd writes */
    SIGNATURE("BZh?1AY&SY", RENAME(".bz2")),
    SIGNATURE("BZh?\x17\x72\x45\x38\x50\x90", RENAME(".bz2")), /* an empty stream */
    SIGNATURE("\xFD\x37zXZ\0", RENAME(".xz")),
    SIGNATURE("PK\x03\x04", DECOMPRESS("zip")),
    SIGNATURE("7z\xBC\xAF\x27\x1C", DECOMPRESS("7z")),
    SIGNATURE("Rar!\x1A\x07", DECOMPRESS("rar")),
    SIGNATURE("\x04\x22\x4D\x18", DECOMPRESS("lz4")),
    SIGNATURE("\x02\x21\x4C\x18", DECOMPRESS("lz4")),
    SIGNATURE("\xFF\x06\0\0sNaPpY", DECOMPRESS("snappy")),
    SIGNATURE("\x82SNAPPY\0", DECOMPRESS("snappy")),
    SIGNATURE("\x89LZO\0", DECOMPRESS("lzo")),
    SIGNATURE("LZIP\x01", DECOMPRESS("lzip")),
    SIGNATURE("\x5D\0\0??\xFF\xFF\xFF\xFF", DECOMPRESS("lzma")),
    SIGNATURE("\x1F\x9D\x90", DECOMPRESS("compress")),
    SIGNATURE("\x78\x9C", DECOMPRESS("zlib")),
    SIGNATURE("PAR1\x15", CONVERT("a Parquet")),
    SIGNATURE("Obj\x01", CONVERT("an Avro")),
    SIGNATURE("ARROW1\0\0", CONVERT("an Arrow")),
    SIGNATURE(OBJECT_MAGIC, "is an object file, not text; read it with objectFile"),
};

/* Formats with no reliable magic number, which Hadoop and other writers identify by extension. */
static const struct {
    const char *extension, *error_message;
} BINARY_EXTENSIONS[] = {
    {".snappy", DECOMPRESS("snappy")},
    {".lz4", DECOMPRESS("lz4")},
    {".deflate", DECOMPRESS("zlib")},
    {".orc", CONVERT("an ORC")},
};

static bool matches_signature(const file_signature *signature, const char *head, size_t size) {
    for (size_t i = 0; i < signature->size; i++)
        if (i == size || (signature->magic[i] != '?' && signature->magic[i] != head[i]))
            return false;
    return true;
}

bool file_signature_check_text(const char *path, const char *head, size_t size) {
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (matches_signature(&SIGNATURES[i], head, size))
            return error_set(ERROR_INPUT, "%s %s", path, SIGNATURES[i].error_message);
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(BINARY_EXTENSIONS); i++)
        if (strcasecmp(extension, BINARY_EXTENSIONS[i].extension) == 0)
            return error_set(ERROR_INPUT, "%s %s", path, BINARY_EXTENSIONS[i].error_message);
    return true;
}
