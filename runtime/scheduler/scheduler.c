/* Job and run lifecycle, planning, and the order in which commands are issued. */
#include "scheduler/scheduler_state.h"

#include "base/memory.h"
#include "base/switches.h"
#include "scheduler/history_recorder.h"

#include <stdlib.h>

scheduler *scheduler_create(uint64_t cache_budget) {
    scheduler *self = NEW(scheduler);
    self->store.budget = cache_budget;
    self->groups_partitions = switch_is_on("adaptive");
    return self;
}

void scheduler_destroy(scheduler *self) {
    if (!self)
        return;
    scheduler_cancel_run(self, "", 0);
    for (size_t i = 0; i < self->worker_count; i++) {
        free(self->workers[i].task.partitions);
        free(self->workers[i].task.caches);
        free(self->workers[i].task.cache_sets);
    }
    free(self->workers);
    free(self->idle.items);
    free(self->workers_to_stop.items);
    free(self->message);
    block_store_free(&self->store);
    history_free(&self->history);
    free(self);
}

const job_history *scheduler_history(const scheduler *self) {
    return &self->history;
}

uint64_t scheduler_stored_bytes(const scheduler *self) {
    return self->store.bytes;
}

uint32_t scheduler_begin_job(scheduler *self, const char *action, const char *call_site,
                             double now) {
    return history_begin_job(&self->history, action, call_site, now)->id;
}

void scheduler_end_job(scheduler *self, uint32_t job, const char *failure, double now) {
    job_metrics *metrics = history_find_job(&self->history, job);
    if (self->run.job == metrics)
        scheduler_cancel_run(self, "the job of the run ended", now);
    history_end_job(&self->history, metrics, failure, now);
}

/* Planning */

static void pin_caches(scheduler *self, stage *planned) {
    for (size_t i = 0; i < planned->nodes.count; i++) {
        rdd *node = (rdd *)planned->nodes.items[i];
        if (node->level == STORAGE_NONE)
            continue;
        block_set *set = block_store_get_cache_set(&self->store, node);
        set->pin_count++;
        planned->pinned = memory_reserve(planned->pinned, &planned->pinned_capacity,
                                         planned->pinned_count + 1, sizeof(block_set *));
        planned->pinned[planned->pinned_count++] = set;
    }
}

void run_unpin_caches(stage *finished) {
    while (finished->pinned_count > 0)
        finished->pinned[--finished->pinned_count]->pin_count--;
}

/* Returns the stage count, excluding the result stage if `shuffles_only` is set. */
static size_t count_stages_to_run(const active_run *run) {
    return run->graph.count - run->shuffles_only;
}

static void plan_run(scheduler *self) {
    active_run *run = &self->run;
    stage_graph_plan(&run->graph);
    run->must_plan = false;
    run->planned_at = lineage_next_timestamp();
    run->ready.count = run->next_ready = 0;
    run->job->remaining_task_count = 0;
    for (size_t i = 0; i < count_stages_to_run(run); i++) {
        stage *current = &run->graph.stages[i];
        run_unpin_caches(current);
        pin_caches(self, current);
        history_record_plan(current);
        run->job->remaining_task_count += current->waiting_count + current->running_count;
        current->plan.size = 0;
        if (current->output && current->needed)
            block_store_get_shuffle_set(&self->store, current->output);
        if (current->incomplete_parent_count == 0)
            dispatch_open_stage(self, current);
    }
}

/* Runs */

void scheduler_start_run(scheduler *self, uint32_t job, const run_request *request, double now) {
    scheduler_cancel_run(self, "another run started", now);
    self->must_report_end = false;
    block_store_collect_garbage(&self->store);

    active_run *run = &self->run;
    run->job = history_find_job(&self->history, job);
    run->shuffles_only = request->shuffles_only;
    run->must_plan = true;
    lineage_plan_assign(&run->action, &request->action);
    stage_graph_build(&run->graph, request->target, request->partitions, request->partition_count);
    block_store_drop_stale(&self->store, &run->graph.ancestors);
    history_add_stages(run->job, run->graph.stages, count_stages_to_run(run));
}

void run_end(scheduler *self, run_outcome outcome, char *message, double now) {
    active_run *run = &self->run;
    for (uint32_t worker = 0; worker < self->worker_count; worker++)
        if (self->workers[worker].status == WORKER_BUSY)
            worker_stop(self, worker, now);
    for (size_t i = 0; i < run->graph.count; i++)
        run_unpin_caches(&run->graph.stages[i]);
    run->job->remaining_task_count = 0;
    stage_graph_free(&run->graph);
    lineage_plan_assign(&run->action, nullptr);
    free(run->ready.items);
    *run = (active_run){};

    free(self->message);
    self->must_report_end = true;
    self->outcome = outcome;
    self->message = message;
    self->failure_count = 0;
}

void run_record_failure(scheduler *self, stage_partition *state, const char *message, bool fatal,
                        double now) {
    uint32_t failure_count = ++state->failure_count;
    if (fatal || failure_count == SCHEDULER_MAX_FAILURES) {
        run_end(self, RUN_FAILED, memory_format("%s", message), now);
        self->failure_count = failure_count;
    }
}

void scheduler_cancel_run(scheduler *self, const char *reason, double now) {
    if (self->run.job)
        run_end(self, RUN_CANCELLED, memory_format("%s", reason), now);
}

static bool has_succeeded(const active_run *run) {
    const stage *result = stage_graph_result(&run->graph);
    return run->shuffles_only ? result->incomplete_parent_count == 0
                              : result->waiting_count + result->running_count == 0;
}

/* Commands */

/* Stop commands precede deletions; otherwise a worker could write a block after its deletion. */
bool scheduler_next_command(scheduler *self, scheduler_command *command, double now) {
    if (self->run.job && self->run.must_plan)
        plan_run(self);
    if (self->run.job && has_succeeded(&self->run))
        run_end(self, RUN_SUCCEEDED, nullptr, now);
    if (!self->run.job)
        block_store_collect_garbage(&self->store);

    block_deletion deletion;
    if (self->workers_to_stop.count > 0) {
        *command = (scheduler_command){
            .kind = COMMAND_STOP_WORKER,
            .worker = self->workers_to_stop.items[--self->workers_to_stop.count]};
    } else if (block_store_next_deletion(&self->store, &deletion)) {
        *command = (scheduler_command){
            .kind = COMMAND_DELETE_BLOCK, .block = deletion.location, .shared = deletion.shared};
    } else if (self->must_report_end) {
        self->must_report_end = false;
        *command = (scheduler_command){.kind = COMMAND_END_RUN,
                                       .outcome = self->outcome,
                                       .message = self->message,
                                       .failure_count = self->failure_count};
    } else {
        return dispatch_launch(self, command, now);
    }
    return true;
}
