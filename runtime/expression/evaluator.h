/* A vectorised evaluator for arithmetic expressions over columns of numbers.
 *
 * A program is a branch-free sequence of instructions over registers that each hold one number per
 * row. A predicate is 1 or 0. Every operation rounds as in Lua, so the results are identical. */
#pragma once

#include "base/ffi.h"

enum {
    EVALUATOR_REGISTER_COUNT = 64,
    EVALUATOR_CONSTANT = -1, /* a source that is a constant, not a register */
};

typedef enum evaluator_opcode {
    EVALUATOR_LOAD,  /* target = the `loaded` column */
    EVALUATOR_STORE, /* the `stored` column = a */
    EVALUATOR_ADD,
    EVALUATOR_SUBTRACT,
    EVALUATOR_MULTIPLY,
    EVALUATOR_MULTIPLY_ADD, /* a * b + c, which rounds twice */
    EVALUATOR_DIVIDE,
    EVALUATOR_MODULO,
    EVALUATOR_MIN,
    EVALUATOR_MAX,
    EVALUATOR_NEGATE,
    EVALUATOR_ABS,
    EVALUATOR_FLOOR,
    EVALUATOR_CEIL,
    EVALUATOR_SQRT,
    EVALUATOR_LESS,
    EVALUATOR_LESS_EQUAL,
    EVALUATOR_EQUAL,
    EVALUATOR_SELECT, /* a ? b : c */
} evaluator_opcode;

typedef struct evaluator_instruction {
    evaluator_opcode op;
    int32_t target;      /* must differ from every source */
    int32_t sources[3];  /* a, b and c */
    double constants[3]; /* for the sources that are EVALUATOR_CONSTANT */
    union {
        const double *loaded;
        double *stored;
    };
} evaluator_instruction;

void evaluator_run(const evaluator_instruction *instructions, uint32_t instruction_count,
                   uint32_t row_count);
