/* Records job, stage and task metrics, and evicts the oldest jobs. */
#include "scheduler/history_recorder.h"

#include "base/memory.h"
#include "scheduler/block_set.h"

#include <stdlib.h>
#include <string.h>

static char *copy_string(const char *string) {
    return string ? memory_duplicate(string, strlen(string) + 1) : nullptr;
}

job_metrics *history_begin_job(job_history *history, const char *action, const char *call_site,
                               double now) {
    job_metrics *job = NEW(job_metrics);
    *job = (job_metrics){.id = ++history->last_id,
                         .action = copy_string(action),
                         .call_site = copy_string(call_site),
                         .running = true,
                         .started = now};
    history->jobs = memory_reserve(history->jobs, &history->capacity, history->count + 1,
                                   sizeof(job_metrics *));
    history->jobs[history->count++] = job;
    return job;
}

job_metrics *history_find_job(const job_history *history, uint32_t id) {
    size_t index = history->count - 1;
    while (history->jobs[index]->id != id)
        index--;
    return history->jobs[index];
}

static size_t count_records(const job_metrics *job) {
    size_t records = job->stage_count;
    for (size_t i = 0; i < job->stage_count; i++)
        records += job->stages[i]->task_count + job->stages[i]->operator_count;
    return records;
}

static void destroy_stage(stage_metrics *metrics) {
    for (uint32_t i = 0; i < metrics->operator_count; i++) {
        free(metrics->operators[i].operator_name);
        free(metrics->operators[i].call_site);
        free(metrics->operators[i].name);
        free(metrics->operators[i].inputs);
    }
    for (size_t i = 0; i < metrics->task_count; i++)
        free(metrics->tasks[i].failure);
    free(metrics->operator_name);
    free(metrics->call_site);
    free(metrics->parents);
    free(metrics->operators);
    free(metrics->adaptations);
    free(metrics->tasks);
    free(metrics);
}

static void destroy_job(job_metrics *job) {
    for (size_t i = 0; i < job->stage_count; i++)
        destroy_stage(job->stages[i]);
    free(job->stages);
    free(job->action);
    free(job->call_site);
    free(job->failure);
    free(job);
}

static void evict_old_jobs(job_history *history, const job_metrics *retained_job) {
    size_t index = 0;
    while (index < history->count &&
           (history->count > HISTORY_MAX_JOBS || history->records > HISTORY_MAX_RECORDS)) {
        job_metrics **job = &history->jobs[index];
        if ((*job)->running || *job == retained_job) {
            index++;
            continue;
        }
        history->records -= count_records(*job);
        destroy_job(*job);
        memmove(job, job + 1, (--history->count - index) * sizeof(job_metrics *));
    }
}

void history_end_job(job_history *history, job_metrics *job, const char *failure, double now) {
    job->running = false;
    job->failure = copy_string(failure);
    job->ended = now;
    history->records += count_records(job);
    evict_old_jobs(history, job);
}

static stage_metrics *add_stage(job_metrics *job, const stage *added) {
    stage_metrics *metrics = NEW(stage_metrics);
    *metrics = (stage_metrics){.id = added->id,
                               .is_result = !added->output,
                               .rdd_id = added->root->id,
                               .operator_name = copy_string(added->root->operator_name),
                               .call_site = copy_string(added->root->call_site)};
    job->stages = memory_reserve(job->stages, &job->stage_capacity, job->stage_count + 1,
                                 sizeof(stage_metrics *));
    job->stages[job->stage_count++] = metrics;
    return metrics;
}

static int compare_ids(const void *left, const void *right) {
    uint32_t a = (*(stage_metrics *const *)left)->id;
    uint32_t b = (*(stage_metrics *const *)right)->id;
    return (a > b) - (a < b);
}

void history_add_stages(job_metrics *job, stage *stages, size_t count) {
    const size_t item_size = sizeof(stage_metrics *);
    size_t existing_count = job->stage_count;
    stage_metrics **existing = memory_duplicate(job->stages, existing_count * item_size);
    qsort(existing, existing_count, item_size, compare_ids);
    for (stage *current = stages; current < stages + count; current++) {
        const stage_metrics *key = &(stage_metrics){.id = current->id};
        stage_metrics **found = bsearch(&key, existing, existing_count, item_size, compare_ids);
        current->metrics = found ? *found : add_stage(job, current);
        current->metrics->partition_count = current->root->partition_count;
    }
    free(existing);
}

static char *list_adaptations(const lineage_list *nodes) {
    char *lines = nullptr;
    for (size_t i = 0; i < nodes->count; i++) {
        const char *line = ((const rdd *)nodes->items[i])->adaptation;
        if (!line)
            continue;
        char *previous = lines;
        lines = previous ? memory_format("%s\n%s", previous, line) : copy_string(line);
        free(previous);
    }
    return lines;
}

static operator_metrics describe_operator(const rdd *node) {
    operator_metrics metrics = {.rdd_id = node->id,
                                .operator_name = copy_string(node->operator_name),
                                .call_site = copy_string(node->call_site),
                                .name = copy_string(node->name),
                                .is_persisted = node->level != STORAGE_NONE,
                                .is_cached = rdd_is_fully_cached(node)};
    metrics.input_count = metrics.is_cached ? 0 : node->dependency_count;
    metrics.inputs = memory_allocate_zeroed(metrics.input_count, sizeof(operator_input));
    for (uint32_t i = 0; i < metrics.input_count; i++) {
        const dependency *input = &node->dependencies[i];
        metrics.inputs[i].is_shuffle = input->shuffle != nullptr;
        metrics.inputs[i].id = input->shuffle ? input->shuffle->id : input->parent->id;
    }
    return metrics;
}

static void record_operators(stage_metrics *metrics, const lineage_list *nodes) {
    metrics->operator_count = (uint32_t)nodes->count;
    metrics->operators = memory_allocate_zeroed(nodes->count, sizeof(operator_metrics));
    for (size_t i = 0; i < nodes->count; i++)
        metrics->operators[i] = describe_operator((const rdd *)nodes->items[i]);
}

void history_record_plan(const stage *planned) {
    stage_metrics *metrics = planned->metrics;
    if (!metrics->operators && planned->nodes.count > 0)
        record_operators(metrics, &planned->nodes);
    if (!metrics->adaptations)
        metrics->adaptations = list_adaptations(&planned->nodes);
    if (planned->parents.count <= metrics->parent_count)
        return;
    metrics->parent_count = (uint32_t)planned->parents.count;
    metrics->parents = memory_resize(metrics->parents, metrics->parent_count * sizeof(uint32_t));
    for (uint32_t i = 0; i < metrics->parent_count; i++)
        metrics->parents[i] = planned->parents.items[i]->id;
}

static void add_counters(task_counters *totals, const task_counters *added) {
    totals->seconds += added->seconds;
    totals->input_bytes += added->input_bytes;
    totals->input_records += added->input_records;
    totals->output_records += added->output_records;
    totals->shuffle_read_bytes += added->shuffle_read_bytes;
    totals->shuffle_read_records += added->shuffle_read_records;
    totals->shuffle_write_bytes += added->shuffle_write_bytes;
    totals->shuffle_write_records += added->shuffle_write_records;
    totals->spilled_bytes += added->spilled_bytes;
    totals->uncombined_records += added->uncombined_records;
}

void history_add_task(stage_metrics *metrics, const task_metrics *task) {
    RESERVE(metrics->tasks, metrics->task_capacity, metrics->task_count + 1);
    metrics->tasks[metrics->task_count++] = *task;
    metrics->ended = task->ended;
    if (task->outcome == TASK_SUCCEEDED) {
        metrics->succeeded_count++;
        add_counters(&metrics->totals, &task->counters);
    }
}

void history_set_task_failure(stage_metrics *metrics, const char *failure) {
    metrics->tasks[metrics->task_count - 1].failure = copy_string(failure);
}

void history_add_loss(job_history *history, uint32_t worker, double now) {
    history->losses[history->loss_count++ % HISTORY_MAX_LOSSES] = (worker_loss){worker, now};
}

void history_free(job_history *history) {
    for (size_t i = 0; i < history->count; i++)
        destroy_job(history->jobs[i]);
    free(history->jobs);
}
