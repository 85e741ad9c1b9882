/* Simulated workers around the real scheduler. A partition's records are modelled as one hash of
 * its inputs, which a worker computes only from its commands and the existing blocks.
 *
 * The simulation tracks blocks independently. It fails the test if a task is launched without its
 * inputs, or for an output that already exists, is being computed, or is not needed. */
#pragma once

#include "lineage_generator.h"
#include "scheduler/scheduler.h"
#include "scheduler/stage_plan.h"

constexpr int SIMULATION_MAX_WORKERS = 6;
constexpr int SIMULATION_BLOCK_BYTES = 100;

/* One value per partition of each RDD or shuffle, indexed by id. */
typedef uint64_t partition_table[GENERATED_MAX_NODES][GENERATED_MAX_PARTITIONS];
#define CELL(table, id, partition) ((table)[(id) % GENERATED_MAX_NODES][partition])

typedef struct simulated_block {
    uint64_t *table_cell; /* the cell of `outputs` or `cached` that holds the block's id */
    uint64_t value;
    bool exists;
    bool damaged;
} simulated_block;

typedef struct simulated_worker {
    uint32_t host;
    bool busy;
    task_launch task; /* owns copies of `partitions` and `caches` */
    uint32_t finished;
    stage_plan *plan;
    /* Odd workers read their input at launch, even workers at completion. */
    struct simulated_outcome *outcome;
} simulated_worker;

typedef struct simulation {
    scheduler *scheduler;
    double now;
    double partition_seconds; /* the duration that each partition reports */
    simulated_worker workers[SIMULATION_MAX_WORKERS];
    uint32_t worker_count;
    uint32_t stop_count;

    uint64_t first_block;
    simulated_block *blocks;
    size_t block_count;
    partition_table outputs; /* block ids */
    partition_table cached;
    partition_table salts; /* mixed into each map's latest output */
    /* Id of a shuffle whose map outputs differ on every attempt. */
    uint32_t nondeterministic_shuffle;

    uint32_t job;
    rdd *target;
    bool requested[GENERATED_MAX_PARTITIONS];
    uint64_t results[GENERATED_MAX_PARTITIONS];
    bool needed[GENERATED_MAX_NODES]; /* shuffles */
    bool running;
    run_outcome outcome;
    char message[400];
} simulation;

/* Worker w is on host w % hosts. */
simulation *simulation_create(uint32_t workers, uint32_t hosts, uint64_t cache_budget);

/* Releases the generated nodes, and asserts that every block is then deleted. */
void simulation_destroy(simulation *self);

/* Starts a job with one run. Bit p of `partitions` requests partition p. */
void simulation_start(simulation *self, rdd *target, uint32_t partitions);

/* Executes the scheduler's commands. Every event function below ends by doing so. */
void simulation_execute_commands(simulation *self);

/* Completes the current partition of `worker`, which fails if an input block is lost. */
void simulation_step_worker(simulation *self, uint32_t worker);

void simulation_raise_error(simulation *self, uint32_t worker);
void simulation_crash_worker(simulation *self, uint32_t worker);
void simulation_lose_worker(simulation *self, uint32_t worker);
void simulation_lose_host(simulation *self, uint32_t host);
void simulation_damage_block(simulation *self, uint64_t block);

/* Steps the workers round-robin until the run ends, and verifies the results of a successful
 * run. */
run_outcome simulation_finish(simulation *self);

/* Runs a job over all partitions, which must succeed. */
void simulation_run(simulation *self, rdd *target);

const job_metrics *simulation_last_job(const simulation *self);
