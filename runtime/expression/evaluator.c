#include "expression/evaluator.h"

#include "base/cpu.h"

#include <math.h>
#include <string.h>

constexpr int LANES = 16; /* rows per unrolled iteration */
/* Small enough that the registers in use stay in the L1 cache. */
constexpr int CHUNK_ROWS = 256;

typedef double lanes[LANES] __attribute__((aligned(64)));

/* A register with `stride` 1, or a constant broadcast to one set of lanes with `stride` 0. */
typedef struct operand {
    const lanes *values;
    size_t stride;
} operand;

/* Passing both values as arguments loads them unconditionally, so the compiler can emit a blend. */
static inline double select_value(double predicate, double if_true, double if_false) {
    return predicate != 0 ? if_true : if_false;
}

#define FOR_EACH_ROW(expression)                                                                   \
    for (size_t iteration = 0; iteration < iteration_count; iteration++) {                         \
        const double *a = in[0].values[iteration * in[0].stride];                                  \
        [[maybe_unused]] const double *b = in[1].values[iteration * in[1].stride];                 \
        [[maybe_unused]] const double *c = in[2].values[iteration * in[2].stride];                 \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < LANES; i++) out[iteration][i] =             \
            (expression);                                                                          \
    }                                                                                              \
    return

CPU_CLONES static void apply_opcode(evaluator_opcode op, lanes *restrict out,
                                    const operand *restrict in, size_t iteration_count) {
    switch (op) {
    case EVALUATOR_ADD:
        FOR_EACH_ROW(a[i] + b[i]);
    case EVALUATOR_SUBTRACT:
        FOR_EACH_ROW(a[i] - b[i]);
    case EVALUATOR_MULTIPLY:
        FOR_EACH_ROW(a[i] * b[i]);
    case EVALUATOR_MULTIPLY_ADD:
        FOR_EACH_ROW(a[i] * b[i] + c[i]);
    case EVALUATOR_DIVIDE:
        FOR_EACH_ROW(a[i] / b[i]);
    case EVALUATOR_MODULO:
        FOR_EACH_ROW(a[i] - floor(a[i] / b[i]) * b[i]);
    case EVALUATOR_MIN:
        FOR_EACH_ROW(a[i] < b[i] ? a[i] : b[i]);
    case EVALUATOR_MAX:
        FOR_EACH_ROW(a[i] > b[i] ? a[i] : b[i]);
    case EVALUATOR_NEGATE:
        FOR_EACH_ROW(-a[i]);
    case EVALUATOR_ABS:
        FOR_EACH_ROW(fabs(a[i]));
    case EVALUATOR_FLOOR:
        FOR_EACH_ROW(floor(a[i]));
    case EVALUATOR_CEIL:
        FOR_EACH_ROW(ceil(a[i]));
    case EVALUATOR_SQRT:
        FOR_EACH_ROW(sqrt(a[i]));
    case EVALUATOR_LESS:
        FOR_EACH_ROW(a[i] < b[i] ? 1.0 : 0.0);
    case EVALUATOR_LESS_EQUAL:
        FOR_EACH_ROW(a[i] <= b[i] ? 1.0 : 0.0);
    case EVALUATOR_EQUAL:
        FOR_EACH_ROW(a[i] == b[i] ? 1.0 : 0.0);
    case EVALUATOR_SELECT:
        FOR_EACH_ROW(select_value(a[i], b[i], c[i]));
    case EVALUATOR_LOAD:
    case EVALUATOR_STORE:
        return;
    }
}

typedef struct register_file {
    lanes registers[EVALUATOR_REGISTER_COUNT][CHUNK_ROWS / LANES];
    lanes constants[3];
} register_file;

static inline operand resolve_operand(register_file *self, const evaluator_instruction *instruction,
                                      size_t index) {
    if (instruction->sources[index] != EVALUATOR_CONSTANT)
        return (operand){self->registers[instruction->sources[index]], 1};
    for (size_t i = 0; i < LANES; i++)
        self->constants[index][i] = instruction->constants[index];
    return (operand){&self->constants[index], 0};
}

static void run_instruction(register_file *self, const evaluator_instruction *instruction,
                            size_t first, size_t count) {
    size_t iteration_count = (count + LANES - 1) / LANES;
    if (instruction->op == EVALUATOR_LOAD) {
        double *target = (double *)self->registers[instruction->target];
        memcpy(target, instruction->loaded + first, count * sizeof(double));
        for (size_t i = count; i < iteration_count * LANES; i++)
            target[i] = 0;
    } else if (instruction->op == EVALUATOR_STORE) {
        memcpy(instruction->stored + first, self->registers[instruction->sources[0]],
               count * sizeof(double));
    } else {
        operand in[] = {resolve_operand(self, instruction, 0),
                        resolve_operand(self, instruction, 1),
                        resolve_operand(self, instruction, 2)};
        apply_opcode(instruction->op, self->registers[instruction->target], in, iteration_count);
    }
}

void evaluator_run(const evaluator_instruction *instructions, uint32_t instruction_count,
                   uint32_t row_count) {
    register_file self;
    for (size_t first = 0; first < row_count; first += CHUNK_ROWS)
        for (size_t i = 0; i < instruction_count; i++)
            run_instruction(&self, &instructions[i], first, MIN_OF(CHUNK_ROWS, row_count - first));
}
