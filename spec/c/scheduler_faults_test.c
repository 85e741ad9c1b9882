/* Seeded fault schedules over random graphs. The simulation checks every launch and result. */
#include "record_generator.h"
#include "scheduler_simulation.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

constexpr int SCHEDULE_COUNT = 10000;
constexpr int JOBS_PER_SCHEDULE = 3;

typedef struct schedule {
    uint64_t seed;
    simulation *cluster;
    uint32_t hosts;
    uint32_t failure_count; /* errors and crashes in this job */
    uint32_t damaged_count;
    bool cancelled;
} schedule;

static uint32_t draw_below(schedule *self, uint32_t limit) {
    return random_below(&self->seed, limit);
}

static void damage_random_block(schedule *self) {
    simulation *cluster = self->cluster;
    uint64_t issued = lineage_new_block_id() - cluster->first_block;
    simulation_damage_block(cluster, cluster->first_block + 1 + draw_below(self, (uint32_t)issued));
    self->damaged_count++;
}

static void inject_fault(schedule *self) {
    simulation *cluster = self->cluster;
    uint32_t worker = draw_below(self, cluster->worker_count);
    uint32_t choice = draw_below(self, 40);
    bool busy = cluster->workers[worker].busy;
    if (choice < 8 && busy) {
        self->failure_count++;
        simulation_raise_error(cluster, worker);
    } else if (choice < 14) {
        self->failure_count += busy;
        simulation_crash_worker(cluster, worker);
    } else if (choice < 24) {
        simulation_lose_worker(cluster, worker);
    } else if (choice < 27) {
        simulation_lose_host(cluster, draw_below(self, self->hosts));
    } else if (choice < 39) {
        damage_random_block(self);
    } else {
        self->cancelled = true;
        scheduler_cancel_run(cluster->scheduler, "cancelled", cluster->now);
        simulation_execute_commands(cluster);
    }
}

static void step_random_worker(schedule *self) {
    simulation *cluster = self->cluster;
    uint32_t worker = draw_below(self, cluster->worker_count);
    for (uint32_t tried = 0; !cluster->workers[worker].busy; tried++) {
        assert_true(tried < cluster->worker_count);
        worker = (worker + 1) % cluster->worker_count;
    }
    simulation_step_worker(cluster, worker);
}

static void assert_failure_has_cause(const schedule *self) {
    const simulation *cluster = self->cluster;
    if (cluster->outcome == RUN_CANCELLED)
        assert_true(self->cancelled);
    else if (strstr(cluster->message, "different records"))
        assert_true(cluster->nondeterministic_shuffle);
    else if (strstr(cluster->message, "lost each time"))
        assert_true(self->damaged_count >= SCHEDULER_MAX_FAILURES);
    else
        assert_true(self->failure_count >= SCHEDULER_MAX_FAILURES);
}

static bool run_job(schedule *self) {
    simulation *cluster = self->cluster;
    rdd *target = choose_generated_node(&self->seed);
    self->failure_count = 0;
    self->cancelled = false;
    simulation_start(cluster, target, draw_below(self, 4) ? UINT32_MAX : draw_below(self, 1 << 16));
    uint32_t faults = draw_below(self, 12);
    while (cluster->running) {
        if (faults > 0 && draw_below(self, 4) == 0) {
            faults--;
            inject_fault(self);
        } else {
            step_random_worker(self);
        }
    }
    if (cluster->outcome != RUN_SUCCEEDED)
        assert_failure_has_cause(self);
    return cluster->outcome == RUN_SUCCEEDED;
}

static void generate_graph(schedule *self) {
    for (uint32_t nodes = 3 + draw_below(self, 12); nodes > 0; nodes--) {
        const rdd *node = generate_random_node(&self->seed);
        if (node->dependency_count > 0 && node->dependencies[0].shuffle &&
            draw_below(self, 10) == 0)
            self->cluster->nondeterministic_shuffle = node->dependencies[0].shuffle->id;
    }
}

static void survives_fault_schedules(void **state) {
    (void)state;
    uint32_t succeeded = 0;
    for (uint64_t seed = 1; seed <= SCHEDULE_COUNT; seed++) {
        schedule self = {.seed = seed};
        uint32_t workers = 1 + draw_below(&self, SIMULATION_MAX_WORKERS);
        self.hosts = 1 + draw_below(&self, MIN_OF(workers, 3));
        uint64_t budget = (uint64_t)draw_below(&self, 12) * SIMULATION_BLOCK_BYTES;
        self.cluster = simulation_create(workers, self.hosts, budget);
        generate_graph(&self);
        for (int job = 0; job < JOBS_PER_SCHEDULE; job++) {
            succeeded += run_job(&self);
            if (draw_below(&self, 2))
                inject_fault(&self);
            if (draw_below(&self, 10) == 0)
                choose_generated_node(&self.seed)->changed_at = lineage_next_timestamp();
            if (draw_below(&self, 10) == 0)
                rdd_set_level(choose_generated_node(&self.seed), STORAGE_NONE);
        }
        simulation_destroy(self.cluster);
    }
    assert_true(succeeded > SCHEDULE_COUNT * JOBS_PER_SCHEDULE * 9 / 10);
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(survives_fault_schedules)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
