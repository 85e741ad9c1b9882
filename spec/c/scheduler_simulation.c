/* Executes and validates scheduler commands, and injects events. */
#include "scheduler_simulation.h"

#include "base/memory.h"
#include "simulated_task.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

simulation *simulation_create(uint32_t workers, uint32_t hosts, uint64_t cache_budget) {
    simulation *self = NEW(simulation);
    self->scheduler = scheduler_create(cache_budget);
    self->first_block = lineage_new_block_id();
    self->worker_count = workers;
    for (uint32_t worker = workers; worker-- > 0;) {
        self->workers[worker].host = worker % hosts;
        self->workers[worker].outcome = NEW(simulated_outcome);
        scheduler_worker_ready(self->scheduler, worker, worker % hosts);
    }
    return self;
}

void simulation_destroy(simulation *self) {
    assert_false(self->running);
    release_generated_nodes();
    simulation_execute_commands(self);
    for (size_t i = 0; i < self->block_count; i++)
        assert_false(self->blocks[i].exists);
    assert_int_equal(scheduler_stored_bytes(self->scheduler), 0);
    for (uint32_t i = 0; i < self->worker_count; i++) {
        stage_plan_destroy(self->workers[i].plan);
        free(self->workers[i].outcome);
        free((void *)self->workers[i].task.partitions);
        free((void *)self->workers[i].task.caches);
    }
    scheduler_destroy(self->scheduler);
    free(self->blocks);
    free(self);
}

/* Needed shuffles */

static bool is_running(const simulation *self, uint32_t stage_id, uint32_t partition) {
    for (const simulated_worker *each = self->workers; each < self->workers + self->worker_count;
         each++)
        for (uint32_t i = each->finished; each->busy && i < each->task.partition_count; i++)
            if (each->task.stage_id == stage_id && each->task.partitions[i].partition == partition)
                return true;
    return false;
}

static void mark_needed_shuffles(simulation *self, const rdd *node, uint32_t partition,
                                 partition_table seen) {
    if (CELL(seen, node->id, partition)++ || CELL(self->cached, node->id, partition))
        return;
    for (uint32_t i = 0; i < node->dependency_count; i++) {
        const dependency *edge = &node->dependencies[i];
        partition_span span = rdd_get_parent_partitions(node, i, partition);
        for (uint32_t p = span.first; p < span.first + span.count; p++)
            mark_needed_shuffles(self, edge->parent, p, seen);
        if (!edge->shuffle)
            continue;
        uint32_t id = edge->shuffle->id;
        self->needed[id % GENERATED_MAX_NODES] = true;
        for (uint32_t map = 0; map < edge->shuffle->map_count; map++)
            if (!CELL(self->outputs, id, map) && !is_running(self, id, map))
                mark_needed_shuffles(self, edge->parent, map, seen);
    }
}

static void find_needed_shuffles(simulation *self) {
    partition_table seen = {};
    for (uint32_t p = 0; self->running && p < self->target->partition_count; p++)
        if (self->requested[p] && !is_running(self, self->target->result_stage_id, p))
            mark_needed_shuffles(self, self->target, p, seen);
}

/* Commands */

static void check_launch(simulation *self, const task_launch *task) {
    for (uint32_t i = 0; i < task->partition_count; i++) {
        uint32_t partition = task->partitions[i].partition;
        assert_false(is_running(self, task->stage_id, partition));
        if (task->is_result) {
            assert_true(self->requested[partition]);
        } else {
            assert_true(self->needed[task->stage_id % GENERATED_MAX_NODES]);
            assert_false(CELL(self->outputs, task->stage_id, partition));
        }
    }
    for (const cache_use *use = task->caches; use < task->caches + task->cache_count; use++)
        assert_int_equal(CELL(self->cached, use->rdd_id, use->partition),
                         use->stored ? use->block : 0);
}

static void launch_task(simulation *self, simulated_worker *worker, const task_launch *task) {
    assert_false(worker->busy);
    check_launch(self, task);
    if (task->plan_version != worker->task.plan_version) {
        stage_plan_destroy(worker->plan);
        worker->plan = stage_plan_decode(task->plan.data, task->plan.size);
    }
    free((void *)worker->task.partitions);
    free((void *)worker->task.caches);
    worker->task = *task;
    worker->task.partitions =
        memory_duplicate(task->partitions, task->partition_count * sizeof(task_partition));
    worker->task.caches = memory_duplicate(task->caches, task->cache_count * sizeof(cache_use));
    worker->finished = 0;
    worker->busy = true;
    for (uint32_t index = task->partition_count; index-- > 0;) {
        simulated_task_compute(self, worker, index, worker->outcome);
        assert_false(worker->outcome->missing);
    }
}

static void delete_block(simulation *self, uint64_t id) {
    simulated_block *block = simulation_get_block(self, id);
    block->exists = false;
    if (block->table_cell && *block->table_cell == id)
        *block->table_cell = 0;
}

static void end_run(simulation *self, const scheduler_command *command) {
    assert_true(self->running);
    self->running = false;
    self->outcome = command->outcome;
    (void)snprintf(self->message, sizeof self->message, "%s",
                   command->message ? command->message : "");
    scheduler_end_job(self->scheduler, self->job, command->message, self->now);
    for (uint32_t worker = 0; worker < self->worker_count; worker++)
        assert_false(self->workers[worker].busy);
    partition_table expected_values = {};
    for (uint32_t p = 0; self->outcome == RUN_SUCCEEDED && p < GENERATED_MAX_PARTITIONS; p++) {
        assert_false(self->requested[p]);
        if (self->results[p])
            assert_int_equal(self->results[p], simulated_task_compute_expected(self, self->target,
                                                                               p, expected_values));
    }
}

static void replace_worker(simulation *self, uint32_t worker) {
    self->workers[worker].busy = false;
    scheduler_worker_ready(self->scheduler, worker, self->workers[worker].host);
}

/* If `after_fault` is set, updates `needed` after the deletions and before the first launch. */
static void execute_commands(simulation *self, bool after_fault) {
    scheduler_command command;
    while (scheduler_next_command(self->scheduler, &command, ++self->now)) {
        if (command.kind == COMMAND_DELETE_BLOCK) {
            delete_block(self, command.block.block);
        } else if (command.kind == COMMAND_STOP_WORKER) {
            self->stop_count++;
            replace_worker(self, command.worker);
        } else if (command.kind == COMMAND_END_RUN) {
            end_run(self, &command);
        } else {
            if (after_fault)
                find_needed_shuffles(self);
            after_fault = false;
            launch_task(self, &self->workers[command.worker], &command.task);
        }
    }
    if (after_fault)
        find_needed_shuffles(self);
}

void simulation_execute_commands(simulation *self) {
    execute_commands(self, false);
}

/* Clears `needed` first, because a start or a loss can make a shuffle unnecessary. */
static void reset_needs_and_execute_commands(simulation *self) {
    memset(self->needed, 0, sizeof self->needed);
    execute_commands(self, true);
}

/* Events */

void simulation_start(simulation *self, rdd *target, uint32_t partitions) {
    uint32_t list[GENERATED_MAX_PARTITIONS];
    run_request request = {.target = target, .partitions = list};
    for (uint32_t p = 0; p < GENERATED_MAX_PARTITIONS; p++) {
        self->results[p] = 0;
        self->requested[p] = p < target->partition_count && (partitions >> p & 1);
        if (self->requested[p])
            list[request.partition_count++] = p;
    }
    self->target = target;
    self->running = true;
    self->job = scheduler_begin_job(self->scheduler, "count", "job.lua:2", self->now);
    scheduler_start_run(self->scheduler, self->job, &request, self->now);
    reset_needs_and_execute_commands(self);
}

static void fail_task(simulation *self, uint32_t worker, const task_failure *failure) {
    self->workers[worker].busy = false;
    scheduler_task_failed(self->scheduler, worker, self->workers[worker].task.id, failure,
                          self->now);
    execute_commands(self, true);
}

static void write_block(simulation *self, uint64_t id, uint64_t value, uint64_t *table_cell) {
    *simulation_get_block(self, id) = (simulated_block){table_cell, value, .exists = true};
    if (!*table_cell)
        *table_cell = id;
}

/* Returns whether the output differs from the map's previous output. */
static bool write_output(simulation *self, const task_launch *task, const task_partition *partition,
                         partition_report *report, uint64_t value) {
    uint64_t *salt = &CELL(self->salts, task->stage_id, partition->partition);
    bool is_nondeterministic = task->stage_id == self->nondeterministic_shuffle;
    *salt += is_nondeterministic;
    report->checksum = simulated_task_mix(value, *salt);
    report->counters.shuffle_write_bytes = SIMULATION_BLOCK_BYTES;
    write_block(self, partition->output_block, report->checksum,
                &CELL(self->outputs, task->stage_id, partition->partition));
    return is_nondeterministic && *salt > 1;
}

void simulation_step_worker(simulation *self, uint32_t number) {
    simulated_worker *worker = &self->workers[number];
    assert_true(worker->busy);
    simulated_outcome *outcome = worker->outcome;
    bool read_at_launch = worker->finished == 0 && number % 2 == 1;
    if (!read_at_launch)
        simulated_task_compute(self, worker, worker->finished, outcome);
    if (outcome->lost) {
        fail_task(self, number, &(task_failure){"a block is lost", &outcome->lost, 1, false});
        return;
    }
    const task_partition *partition = &worker->task.partitions[worker->finished++];
    worker->busy = worker->finished < worker->task.partition_count;

    written_block written[TASK_MAX_BLOCKS];
    partition_report report = {.partition = partition->partition, .cached = written};
    report.counters.seconds = self->partition_seconds;
    for (uint32_t i = 0; i < outcome->computed_count; i++) {
        const cache_use *use = outcome->computed[i];
        write_block(self, use->block, CELL(outcome->values, use->rdd_id, use->partition),
                    &CELL(self->cached, use->rdd_id, use->partition));
        written[report.cached_count++] = (written_block){use->block, SIMULATION_BLOCK_BYTES};
    }
    bool differs = false;
    if (worker->task.is_result) {
        self->results[partition->partition] = outcome->value;
        self->requested[partition->partition] = false;
    } else {
        differs = write_output(self, &worker->task, partition, &report, outcome->value);
    }
    uint64_t task = worker->task.id;
    assert_true(scheduler_partition_finished(self->scheduler, number, task, &report, self->now));
    assert_false(scheduler_partition_finished(self->scheduler, number, task, &report, self->now));
    execute_commands(self, differs);
}

void simulation_raise_error(simulation *self, uint32_t worker) {
    fail_task(self, worker, &(task_failure){.message = "simulated error"});
}

void simulation_crash_worker(simulation *self, uint32_t worker) {
    scheduler_worker_crashed(self->scheduler, worker, "simulated crash", self->now);
    replace_worker(self, worker);
    execute_commands(self, true);
}

/* Asserts that a late success report from a lost worker is rejected, and replaces the worker. */
static void replace_lost_worker(simulation *self, uint32_t number) {
    const simulated_worker *worker = &self->workers[number];
    if (worker->busy) {
        partition_report late = {.partition = worker->task.partitions[worker->finished].partition};
        assert_false(scheduler_partition_finished(self->scheduler, number, worker->task.id, &late,
                                                  self->now));
    }
    replace_worker(self, number);
}

void simulation_lose_worker(simulation *self, uint32_t worker) {
    scheduler_worker_lost(self->scheduler, worker, self->now);
    replace_lost_worker(self, worker);
    reset_needs_and_execute_commands(self);
}

void simulation_lose_host(simulation *self, uint32_t host) {
    scheduler_host_lost(self->scheduler, host, self->now);
    for (uint32_t worker = 0; worker < self->worker_count; worker++)
        if (self->workers[worker].host == host)
            replace_lost_worker(self, worker);
    reset_needs_and_execute_commands(self);
}

void simulation_damage_block(simulation *self, uint64_t block) {
    simulation_get_block(self, block)->damaged = true;
}

run_outcome simulation_finish(simulation *self) {
    while (self->running) {
        bool stepped = false;
        for (uint32_t worker = 0; worker < self->worker_count; worker++) {
            if (self->workers[worker].busy) {
                simulation_step_worker(self, worker);
                stepped = true;
            }
        }
        assert_true(stepped);
    }
    return self->outcome;
}

void simulation_run(simulation *self, rdd *target) {
    simulation_start(self, target, UINT32_MAX);
    assert_int_equal(simulation_finish(self), RUN_SUCCEEDED);
}

const job_metrics *simulation_last_job(const simulation *self) {
    const job_history *history = scheduler_history(self->scheduler);
    return history->jobs[history->count - 1];
}
