/* Writes the history that history.h describes. */
#pragma once

#include "scheduler/history.h"
#include "scheduler/stage_graph.h"

job_metrics *history_begin_job(job_history *history, const char *action, const char *call_site,
                               double now);

/* The job with `id` must still be running. */
job_metrics *history_find_job(const job_history *history, uint32_t id);

/* Also evicts the oldest jobs if the history exceeds its limits. */
void history_end_job(job_history *history, job_metrics *job, const char *failure, double now);

/* Sets the `metrics` of each stage, reusing the entry from an earlier run of `job` if one
 * exists. */
void history_add_stages(job_metrics *job, stage *stages, size_t count);

/* Records the parents, operators and adaptations of `planned`. */
void history_record_plan(const stage *planned);
void history_add_task(stage_metrics *metrics, const task_metrics *task);

/* Sets the failure message of the stage's most recent task. */
void history_set_task_failure(stage_metrics *metrics, const char *failure);

void history_add_loss(job_history *history, uint32_t worker, double now);
void history_free(job_history *history);
