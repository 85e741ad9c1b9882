/* The messages between the driver, supervisors and workers. All run the same build, so a body is a
 * raw struct, followed by the arrays and bytes that its fields count, in field order.
 *
 *   driver <--> supervisor <--> worker
 *
 * A supervisor forwards every message that is not addressed to it. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "scheduler/scheduler.h"
#include "storage/block_extract.h"

typedef enum message_type : uint32_t {
    /* The first message from a node. Its value must be 0 in every version of Sinter. */
    MESSAGE_JOIN_REQUEST, /* node_join_request */

    /* Between the driver and a node: see cluster/node.h */
    MESSAGE_JOIN_RESPONSE, /* node_join_response */
    MESSAGE_HEARTBEAT,     /* empty; the node echoes it */
    MESSAGE_HOST_LOST,     /* the host's number, as a uint32_t */

    /* Between a worker and another host, through the worker's supervisor */
    MESSAGE_FETCH,       /* fetch_requests, all for one host */
    MESSAGE_FETCH_REPLY, /* fetch_reply */
    MESSAGE_UNREACHABLE, /* number of a host whose pending fetches have failed */

    /* From the driver to a supervisor */
    MESSAGE_START_WORKER,  /* empty; kills the slot's worker first, if it has one */
    MESSAGE_DELETE_BLOCKS, /* block ids */

    /* From the driver to a worker */
    MESSAGE_TASK, /* task_message */

    /* From a supervisor to the driver */
    MESSAGE_WORKER_STARTED, /* the pid, as an int32_t */
    MESSAGE_WORKER_EXITED,  /* the cause, as a C string */
    MESSAGE_OUTPUT,         /* complete lines of a worker's stdout */

    /* From a worker to the driver */
    MESSAGE_RESULT,        /* some frames of the running partition's result */
    MESSAGE_FINISHED,      /* finished_message */
    MESSAGE_FAILED,        /* failed_message */
    MESSAGE_OUT_OF_MEMORY, /* the error message as a C string; the worker then exits */
} message_type;

/* The body follows, padded so that the next header is aligned too. */
typedef struct message_header {
    uint32_t size;
    message_type type;
    uint32_t slot;       /* index of the worker on its host */
    uint32_t generation; /* distinguishes successive processes in `slot` */
} message_header;

constexpr int DRIVER_HOST = 0;
constexpr int MESSAGE_ALIGNMENT = 8;
constexpr int PLANS_PER_WORKER = 8; /* capacity of a worker's plan cache */

typedef struct task_message {
    uint64_t id;
    uint64_t worker_memory_limit;
    uint32_t plan_index; /* index in the worker's plan cache */
    uint32_t partition_count;
    uint32_t cache_count;
    uint32_t dropped_count;    /* ids of shared blocks deleted since the previous task */
    uint32_t plan_size;        /* 0 if the worker has cached the plan */
    uint32_t environment_size; /* 0 if the environment is unchanged */
} task_message;

typedef struct finished_message {
    uint64_t task;
    task_counters counters;
    uint64_t checksum;
    uint32_t partition;
    uint32_t reducer_count; /* sizes, as uint64_t */
    uint32_t cached_count;  /* written_block */
    uint32_t reports_size;
} finished_message;

typedef struct failed_message {
    uint64_t task;
    error_kind kind;
    uint32_t lost_count; /* block ids, followed by the message as a C string */
} failed_message;

typedef struct fetch_request {
    uint64_t request_id; /* echoed in the reply */
    block_location location;
    block_cursor cursor;
} fetch_request;

/* Followed by frames or, if `lost` is set, by the error message as a C string. */
typedef struct fetch_reply {
    uint64_t request_id;
    block_cursor cursor; /* start of the next request */
    bool lost;
} fetch_reply;

/* Appends a header, and returns its offset for message_end. */
size_t message_begin(byte_buffer *messages, message_header header);

/* Ends the message at `offset`; the bytes appended since message_begin are its body. */
void message_end(byte_buffer *messages, size_t offset);

/* Appends a message whose body is `header.size` bytes. */
void message_append(byte_buffer *messages, message_header header, const void *body);

/* The size of the header, body and padding. */
size_t message_total_size(const message_header *header);

const void *message_body(const message_header *header);

/* Returns `*cursor`, and advances it by `size` bytes. */
const void *message_take(const char **cursor, size_t size);
