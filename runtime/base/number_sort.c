#include "base/number_sort.h"

#include "base/cpu.h"

#include <math.h>

constexpr int MAX_RANK_SORT_COUNT = 16;

/* Rank sort: the index of a number is the count of smaller numbers. Equal numbers share one index,
 * and a running maximum fills the resulting gaps. */
CPU_CLONES static void sort_by_rank(const double *numbers, double *sorted, size_t count) {
    double padded[MAX_RANK_SORT_COUNT], by_rank[MAX_RANK_SORT_COUNT];
    for (size_t i = 0; i < MAX_RANK_SORT_COUNT; i++) {
        padded[i] = numbers[MIN_OF(i, count - 1)];
        padded[i] = i < count ? padded[i] : INFINITY;
        by_rank[i] = -INFINITY;
    }
    int64_t ranks[MAX_RANK_SORT_COUNT] = {};
    for (size_t other = 0; other < count; other++)
#pragma GCC unroll 4
        for (size_t i = 0; i < MAX_RANK_SORT_COUNT; i++)
            ranks[i] += padded[other] < padded[i];
    for (size_t i = 0; i < count; i++)
        by_rank[ranks[i]] = padded[i];
    double last = -INFINITY;
    for (size_t i = 0; i < count; i++)
        sorted[i] = last = MAX_OF(by_rank[i], last);
}

/* Merges two sorted halves whose sizes differ by at most one. Merging from both ends needs no
 * bounds checks, and gives the CPU two independent dependency chains. */
static void merge_halves(const double *halves, double *merged, size_t left_count, size_t count) {
    const double *left = halves, *right = halves + left_count;
    const double *left_last = right - 1, *right_last = halves + count - 1;
    for (size_t i = 0; i < count / 2; i++) {
        bool takes_right = *right < *left, takes_left = *right_last < *left_last;
        merged[i] = MIN_OF(*right, *left);
        merged[count - 1 - i] = MAX_OF(*left_last, *right_last);
        right += takes_right;
        left += !takes_right;
        left_last -= takes_left;
        right_last -= !takes_left;
    }
    if (count % 2)
        merged[count / 2] = left <= left_last ? *left : *right;
}

/* Leaves the sorted numbers in `scratch` if `into_scratch`, and else in place. */
static void sort_range(double *numbers, double *scratch, size_t count, bool into_scratch) {
    double *target = into_scratch ? scratch : numbers;
    if (count <= MAX_RANK_SORT_COUNT) {
        sort_by_rank(numbers, target, count);
        return;
    }
    size_t half = count / 2;
    sort_range(numbers, scratch, half, !into_scratch);
    sort_range(numbers + half, scratch + half, count - half, !into_scratch);
    merge_halves(into_scratch ? numbers : scratch, target, half, count);
}

bool number_sort(double *numbers, double *scratch, size_t count) {
    bool is_totally_ordered = true;
    for (size_t i = 0; i < count; i++)
        is_totally_ordered &= !isnan(numbers[i]) && !(numbers[i] == 0 && signbit(numbers[i]));
    if (is_totally_ordered && count > 0)
        sort_range(numbers, scratch, count, false);
    return is_totally_ordered;
}
