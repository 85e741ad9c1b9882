/* State and functions shared by the driver's source files and the cluster module. */
#pragma once

#include "driver/driver.h"
#include "driver/result_queue.h"
#include "driver/worker_pool.h"

typedef struct driver_run {
    bool active;
    result_queue *results;
    uint64_t result_bytes; /* received so far, excluding failed attempts */
    byte_buffer reports;
    char *failure; /* error message once the run has failed, or nullptr */

    /* The next fields describe the latest failure, which is the failure that ends a run. */
    error_kind error;
    bool from_task;
} driver_run;

typedef struct driver_state {
    struct event_base *loop;
    scheduler *scheduler;
    worker_pool pool;
    uint32_t requested_worker_count; /* workers from this index on have not been started */
    uint64_t memory;
    driver_run run;
    bool ticked;
} driver_state;

driver_state *driver_get();

/* Creates `loop` on the first call. Returns nullptr on failure. */
struct event_base *driver_get_loop();

/* Executes the scheduler's pending commands. Call after every scheduler event. */
void driver_dispatch();

/* Starts a new process for `worker`, and reports it ready to the scheduler. */
void driver_start_worker(pool_worker *worker);

/* Ends the active run, if any, with an error that is not attributed to a task. */
void driver_abort_run(error_kind error, const char *message);

/* Handles a message from the supervisor of `host`, which is a pool_host. */
void driver_receive(void *host, const message_header *message);
