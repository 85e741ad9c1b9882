/* Translates the messages that the driver receives into scheduler events. */
#include "driver/driver_state.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void drop_result(driver_run *run, worker_process *process) {
    run->result_bytes -= MIN_OF(run->result_bytes, process->result.size);
    result_frames_free(&process->result);
}

static void handle_result(driver_state *driver, worker_process *process,
                          const message_header *message) {
    result_frames_add(&process->result, message_body(message), message->size);
    driver->run.result_bytes += message->size;
    if (driver->run.result_bytes > driver->memory)
        driver_reject_result();
}

void driver_reject_result() {
    driver_run *run = &driver_get()->run;
    if (run->failure)
        return;
    char *error_message =
        memory_format("its result does not fit in the memory budget of %" PRIu64
                      " MB; use take, toLocalIterator or a save, or raise --memory. "
                      "toLocalIterator holds one partition, so repartition if need be",
                      driver_get()->memory >> 20);
    driver_abort_run(ERROR_MEMORY, error_message);
    free(run->failure);
    run->failure = error_message;
    run->error = ERROR_MEMORY;
    run->from_task = false;
}

static void handle_success(driver_state *driver, pool_worker *worker, const char *body) {
    const finished_message *fields = message_take(&body, sizeof *fields);
    partition_report report = {
        .partition = fields->partition,
        .counters = fields->counters,
        .checksum = fields->checksum,
        .cached_count = fields->cached_count,
    };
    report.reducer_bytes = message_take(&body, fields->reducer_count * sizeof(uint64_t));
    report.cached = message_take(&body, fields->cached_count * sizeof(written_block));
    worker->process.remaining_partition_count--;
    if (scheduler_partition_finished(driver->scheduler, worker->number, fields->task, &report,
                                     clock_get_seconds())) {
        byte_buffer_append(&driver->run.reports, body, fields->reports_size);
        if (worker->process.in_result_stage)
            result_queue_put(driver->run.results, fields->partition, &worker->process.result);
    }
    drop_result(&driver->run, &worker->process);
}

/* Returns a copy of `error_message` that names the remote host, because an error such as a missing
 * file may be specific to one node. */
static char *append_node_name(const char *error_message, const pool_host *host) {
    return host->number == DRIVER_HOST
               ? memory_format("%s", error_message)
               : memory_format("%s\n  node:   %s", error_message, host->name);
}

static void handle_failure(driver_state *driver, pool_worker *worker, const char *body) {
    const failed_message *fields = message_take(&body, sizeof *fields);
    task_failure failure = {.lost_count = fields->lost_count};
    failure.lost_blocks = message_take(&body, fields->lost_count * sizeof(uint64_t));
    char *message = append_node_name(body, worker->host);
    failure.message = message;
    worker->process.remaining_partition_count = 0;
    drop_result(&driver->run, &worker->process);
    if (driver->run.active) {
        driver->run.error = fields->kind;
        driver->run.from_task = true;
    }
    scheduler_task_failed(driver->scheduler, worker->number, fields->task, &failure,
                          clock_get_seconds());
    free(message);
}

/* An idle worker is restarted only at the next tick, so that a startup failure does not
 * busy-loop. */
static void handle_worker_exit(driver_state *driver, pool_worker *worker, const char *cause) {
    worker_process *process = &worker->process;
    bool was_busy = process->remaining_partition_count > 0;
    if (was_busy && driver->run.active) {
        driver->run.error = process->out_of_memory_message ? ERROR_MEMORY : ERROR_IO;
        driver->run.from_task = false;
    }
    drop_result(&driver->run, process);
    char *message = append_node_name(
        process->out_of_memory_message ? process->out_of_memory_message : cause, worker->host);
    scheduler_worker_crashed(driver->scheduler, worker->number, message, clock_get_seconds());
    free(message);
    worker_pool_clear_process(worker);
    if (was_busy)
        driver_start_worker(worker);
}

static void print_output(const message_header *message) {
    terminal_erase_status();
    (void)fwrite(message_body(message), 1, message->size, stdout);
    (void)fflush(stdout);
}

static void handle_worker_message(driver_state *driver, pool_worker *worker,
                                  const message_header *message) {
    const void *body = message_body(message);
    switch (message->type) {
    case MESSAGE_WORKER_STARTED:
        worker->process.pid = *(const int32_t *)body;
        break;
    case MESSAGE_WORKER_EXITED:
        handle_worker_exit(driver, worker, body);
        break;
    case MESSAGE_RESULT:
        handle_result(driver, &worker->process, message);
        break;
    case MESSAGE_FINISHED:
        handle_success(driver, worker, body);
        break;
    case MESSAGE_FAILED:
        handle_failure(driver, worker, body);
        break;
    case MESSAGE_OUT_OF_MEMORY:
        worker->process.out_of_memory_message = memory_duplicate(body, message->size);
        break;
    default:
        break;
    }
}

void driver_receive(void *host, const message_header *message) {
    driver_state *driver = driver_get();
    pool_worker *worker = worker_pool_find_worker(&driver->pool, host, message);
    if (message->type == MESSAGE_OUTPUT) {
        print_output(message);
    } else if (worker) {
        handle_worker_message(driver, worker, message);
        driver_dispatch();
    }
}
