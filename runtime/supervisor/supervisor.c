/* Worker process management, and message and stdout forwarding, for one host. */
#include "supervisor/supervisor.h"

#include "base/child_process.h"
#include "base/fault.h"
#include "base/memory.h"
#include "storage/block_path.h"
#include "storage/shared_memory_block_store.h"
#include "supervisor/file_deleter.h"

#include <event2/event.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int PIPE_CAPACITY = 64 * 1024;
constexpr int MAX_LINE_SIZE = 64 << 20; /* a longer line is forwarded in chunks */
constexpr int MAX_BACKLOG_BYTES = 16 << 20;

typedef struct worker_slot {
    supervisor *owner;
    uint32_t index;
    uint32_t generation;
    pid_t pid; /* 0 while the slot is empty */
    channel *connection;
    struct event *stdout_pipe;
    byte_buffer stdout_buffer; /* an incomplete line */
} worker_slot;

struct supervisor {
    struct event_base *loop;
    channel *driver;
    const char *directory;
    uint32_t host;
    uint32_t slot_count;
    worker_slot *slots;
    bool pipes_paused;
    file_deleter deletions;
    void (*fetch)(void *owner, message_header header, const void *body);
    void *fetch_owner;
};

static message_header create_header(const worker_slot *slot, message_type type, size_t size) {
    return (message_header){(uint32_t)size, type, slot->index, slot->generation};
}

static void send_to_driver(const worker_slot *slot, message_type type, const void *body,
                           size_t size) {
    channel_send(slot->owner->driver, create_header(slot, type, size), body);
}

static void report_worker_exit(const worker_slot *slot, const char *cause) {
    send_to_driver(slot, MESSAGE_WORKER_EXITED, cause, strlen(cause) + 1);
}

/* Worker stdout */

static void forward_stdout(worker_slot *slot, size_t size) {
    if (size == 0)
        return;
    send_to_driver(slot, MESSAGE_OUTPUT, slot->stdout_buffer.data, size);
    slot->stdout_buffer.size -= size;
    memmove(slot->stdout_buffer.data, slot->stdout_buffer.data + size, slot->stdout_buffer.size);
}

static void read_stdout(worker_slot *slot) {
    char *new_bytes = byte_buffer_reserve(&slot->stdout_buffer, PIPE_CAPACITY);
    ssize_t size = read(event_get_fd(slot->stdout_pipe), new_bytes, PIPE_CAPACITY);
    if (size == 0)
        event_del(slot->stdout_pipe);
    if (size <= 0)
        return;
    slot->stdout_buffer.size += (size_t)size;
    const char *line_end = memrchr(new_bytes, '\n', (size_t)size);
    if (line_end)
        forward_stdout(slot, (size_t)(line_end + 1 - slot->stdout_buffer.data));
    else if (slot->stdout_buffer.size > MAX_LINE_SIZE)
        forward_stdout(slot, slot->stdout_buffer.size);
}

/* Applies backpressure to a worker that prints faster than the driver reads. */
static void on_stdout_readable(evutil_socket_t pipe, short events, void *context) {
    (void)pipe, (void)events;
    worker_slot *slot = context;
    read_stdout(slot);
    if (channel_backlog_bytes(slot->owner->driver) > MAX_BACKLOG_BYTES) {
        event_del(slot->stdout_pipe);
        slot->owner->pipes_paused = true;
    }
}

static void resume_pipes(supervisor *self) {
    self->pipes_paused = false;
    for (uint32_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].pid)
            event_add(self->slots[i].stdout_pipe, nullptr);
}

/* A partition's stdout must reach the driver before its MESSAGE_FINISHED or MESSAGE_FAILED. */
static void flush_stdout(worker_slot *slot) {
    read_stdout(slot);
    forward_stdout(slot, slot->stdout_buffer.size);
}

/* Workers */

/* Returns the worker's wait status. */
static int terminate_worker(worker_slot *slot) {
    child_process_kill(slot->pid);
    int status = child_process_wait(slot->pid);
    slot->pid = 0;
    flush_stdout(slot);
    int pipe = event_get_fd(slot->stdout_pipe);
    event_free(slot->stdout_pipe);
    close(pipe);
    byte_buffer_free(&slot->stdout_buffer);
    channel_close(slot->connection);
    return status;
}

static void on_worker_message(void *context, const message_header *message) {
    worker_slot *slot = context;
    if (message->type == MESSAGE_FINISHED || message->type == MESSAGE_FAILED)
        flush_stdout(slot);
    message_header header = create_header(slot, message->type, message->size);
    if (message->type == MESSAGE_FETCH)
        slot->owner->fetch(slot->owner->fetch_owner, header, message_body(message));
    else
        channel_send(slot->owner->driver, header, message_body(message));
}

static void on_worker_closed(void *slot) {
    int status = terminate_worker(slot);
    char *cause =
        WIFSIGNALED(status)
            ? memory_format("the worker died of signal %d (%s)", WTERMSIG(status),
                            strsignal(WTERMSIG(status)))
            : memory_format("the worker exited with status %d, as by os.exit", WEXITSTATUS(status));
    report_worker_exit(slot, cause);
    free(cause);
}

static const channel_handlers worker_handlers = {on_worker_message, on_worker_closed};

static pid_t spawn_worker(const supervisor *self, int connection, int stdout_descriptor) {
    char host[16];
    (void)snprintf(host, sizeof host, "%u", self->host);
    char block_store_descriptor[16];
    (void)snprintf(block_store_descriptor, sizeof block_store_descriptor, "%d",
                   shared_memory_block_store_create());
    const char *arguments[] = {"sinter", "--worker", self->directory, host, block_store_descriptor,
                               nullptr};
    int descriptors[CHILD_DESCRIPTOR_COUNT] = {-1, stdout_descriptor, STDERR_FILENO, connection};
    return child_process_start("/proc/self/exe", arguments, descriptors);
}

static void close_if_open(int descriptor) {
    if (descriptor >= 0)
        close(descriptor);
}

static bool start_worker(worker_slot *slot) {
    int connection[2] = {-1, -1};
    int stdout_ends[2] = {-1, -1};
    if (FAULT(worker_spawn) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, connection) != 0 ||
        pipe2(stdout_ends, O_CLOEXEC) != 0)
        error_set_from_errno("cannot start a worker");
    else
        slot->pid = spawn_worker(slot->owner, connection[1], stdout_ends[1]);
    close_if_open(connection[1]);
    close_if_open(stdout_ends[1]);
    if (!slot->pid) {
        close_if_open(connection[0]);
        close_if_open(stdout_ends[0]);
        return false;
    }
    struct event_base *loop = slot->owner->loop;
    slot->connection = channel_open(loop, connection[0], nullptr);
    channel_listen(slot->connection, &worker_handlers, slot);
    fcntl(stdout_ends[0], F_SETFL, O_NONBLOCK);
    slot->stdout_pipe =
        event_new(loop, stdout_ends[0], EV_READ | EV_PERSIST, on_stdout_readable, slot);
    event_add(slot->stdout_pipe, nullptr);
    return true;
}

static void replace_worker(worker_slot *slot, uint32_t generation) {
    if (slot->pid)
        terminate_worker(slot);
    slot->generation = generation;
    if (start_worker(slot))
        send_to_driver(slot, MESSAGE_WORKER_STARTED, &(int32_t){slot->pid}, sizeof(int32_t));
    else
        report_worker_exit(slot, error_get_message());
}

static void delete_blocks(supervisor *self, const message_header *message) {
    const uint64_t *blocks = message_body(message);
    for (size_t i = 0; i < message->size / sizeof *blocks; i++)
        if (!shared_memory_block_store_remove(blocks[i]))
            file_deleter_add(&self->deletions, block_path(self->directory, blocks[i]));
    file_deleter_flush(&self->deletions);
}

static void forward_to_worker(const worker_slot *slot, const message_header *message) {
    if (slot->pid)
        channel_send(slot->connection, *message, message_body(message));
}

void supervisor_handle_message(supervisor *self, const message_header *message) {
    if (self->pipes_paused && channel_backlog_bytes(self->driver) <= MAX_BACKLOG_BYTES)
        resume_pipes(self);
    switch (message->type) {
    case MESSAGE_HEARTBEAT:
        channel_send(self->driver, *message, nullptr);
        break;
    case MESSAGE_DELETE_BLOCKS:
        delete_blocks(self, message);
        break;
    case MESSAGE_START_WORKER:
        replace_worker(&self->slots[message->slot], message->generation);
        break;
    case MESSAGE_UNREACHABLE:
        for (uint32_t i = 0; i < self->slot_count; i++)
            forward_to_worker(&self->slots[i], message);
        break;
    default:
        if (message->generation == self->slots[message->slot].generation)
            forward_to_worker(&self->slots[message->slot], message);
    }
}

void supervisor_set_fetch_handler(supervisor *self,
                                  void (*fetch)(void *owner, message_header header,
                                                const void *body),
                                  void *owner) {
    self->fetch = fetch;
    self->fetch_owner = owner;
}

supervisor *supervisor_create(struct event_base *loop, channel *driver, const char *directory,
                              uint32_t host, uint32_t slot_count) {
    supervisor *self = NEW(supervisor);
    *self = (supervisor){loop, driver, directory, host, .slot_count = slot_count};
    self->slots = memory_allocate_zeroed(slot_count, sizeof *self->slots);
    for (uint32_t i = 0; i < slot_count; i++)
        self->slots[i] = (worker_slot){.owner = self, .index = i};
    return self;
}

void supervisor_destroy(supervisor *self) {
    /* Kill all workers before waiting for any, because a large process is slow to release its
     * memory. */
    for (uint32_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].pid)
            child_process_kill(self->slots[i].pid);
    for (uint32_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].pid)
            terminate_worker(&self->slots[i]);
    file_deleter_free(&self->deletions);
    free(self->slots);
    free(self);
}
