/* Mutual exclusion between processes, through one S3 object. A background thread renews the lease,
 * so it expires only if its owner dies, is suspended or cannot reach the store. */
#pragma once

#include "base/ffi.h"

typedef struct s3_lease s3_lease;

/* Acquires the lease whose object is at `path`. If another process holds it, waits until that lease
 * is released or expires, and fails as soon as it is renewed. `resource` is the path that the lease
 * protects, for messages. */
NODISCARD s3_lease *s3_lease_acquire(const char *path, const char *resource,
                                     uint32_t duration_seconds);

/* Renews the lease now. Fails if the store is unreachable, or if the lease has been taken over or
 * removed; that loss is permanent. */
NODISCARD bool s3_lease_renew(s3_lease *lease);

/* Like s3_lease_renew, but sends no request while half of the duration remains. Call it before each
 * change to the resource. */
NODISCARD bool s3_lease_check(s3_lease *lease);

/* Deletes the object if the lease is still held, and frees `lease`. Preserves the current error. If
 * the deletion fails, the lease expires. */
void s3_lease_release(s3_lease *lease);
