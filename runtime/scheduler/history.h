/* Metrics of the latest jobs, stages and tasks. Here a task is one attempt at one partition,
 * regardless of how partitions were grouped for launch. Times use the scheduler's clock. */
#pragma once

#include "base/ffi.h"

/* The oldest jobs are evicted when the job count or the record count exceeds its limit. A record is
 * a stage, an operator or a task. */
enum {
    HISTORY_MAX_JOBS = 250,
    HISTORY_MAX_RECORDS = 200000,
    HISTORY_MAX_LOSSES = 1000
};

/* The counters that a worker measures for one partition. */
typedef struct task_counters {
    double seconds;
    double input_bytes;
    double input_records;
    double output_records;
    double shuffle_read_bytes;
    double shuffle_read_records;
    double shuffle_write_bytes;
    double shuffle_write_records;
    double spilled_bytes;
    double uncombined_records; /* records that bypassed map-side combining */
} task_counters;

typedef enum task_outcome {
    TASK_SUCCEEDED,
    TASK_FAILED,
    TASK_CRASHED,
    TASK_INPUT_LOST,
    TASK_WORKER_LOST,
    TASK_CANCELLED,
} task_outcome;

typedef struct task_metrics {
    uint32_t partition;
    uint32_t attempt;
    uint32_t worker;
    task_outcome outcome;
    double started;
    double ended;
    task_counters counters;
    char *failure; /* error message or crash cause, or nullptr */
} task_metrics;

typedef struct operator_input {
    bool is_shuffle;
    uint32_t id; /* of the stage that wrote the shuffle, or of the parent RDD */
} operator_input;

/* A snapshot of an RDD, taken when its stage was planned. */
typedef struct operator_metrics {
    uint32_t rdd_id;
    char *operator_name;
    char *call_site;
    char *name; /* set by the user, or nullptr */
    bool is_persisted;
    bool is_cached; /* fully cached, so no input was read */
    operator_input *inputs;
    uint32_t input_count;
} operator_metrics;

/* One stage of one job, accumulated over all runs of the job. */
typedef struct stage_metrics {
    uint32_t id;
    bool is_result;
    uint32_t rdd_id; /* the last RDD of the stage */
    char *operator_name;
    char *call_site;
    uint32_t partition_count;
    uint32_t *parents; /* ids of the input stages; empty if skipped */
    uint32_t parent_count;
    /* The pipelined RDDs, parents first; empty if the stage was skipped. */
    operator_metrics *operators;
    uint32_t operator_count;
    char *adaptations;        /* one line per adapted join, or nullptr */
    uint32_t launch_count;    /* partition groups sent to workers; 0 if skipped */
    uint32_t succeeded_count; /* tasks */
    double started;
    double ended;
    task_counters totals; /* of the tasks that succeeded */
    task_metrics *tasks;  /* in order of completion */
    size_t task_count;
    size_t task_capacity;
} stage_metrics;

typedef struct job_metrics {
    uint32_t id;
    char *action;
    char *call_site;
    bool running;
    char *failure; /* or nullptr */
    double started;
    double ended;
    uint32_t remaining_task_count; /* in the current run */
    uint32_t completed_task_count; /* in all runs */
    stage_metrics **stages;        /* parents first */
    size_t stage_count;
    size_t stage_capacity;
} job_metrics;

/* A worker that crashed, was killed or was lost with its host, whether busy or idle. */
typedef struct worker_loss {
    uint32_t worker;
    double time;
} worker_loss;

typedef struct job_history {
    job_metrics **jobs; /* oldest first */
    size_t count;
    size_t capacity;
    size_t records; /* in the jobs that have ended */
    uint32_t last_id;
    worker_loss losses[HISTORY_MAX_LOSSES]; /* ring buffer of the latest losses */
    uint32_t loss_count;                    /* total, including overwritten entries */
} job_history;
