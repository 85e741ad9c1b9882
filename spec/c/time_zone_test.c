/* Tests the calendar and time zones against glibc's gmtime_r and localtime_r. */
#include "text/datetime/time_zone.h"

#include "base/error.h"
#include "temporary_directory.h"
#include "text/datetime/tzif.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmocka.h>

constexpr int64_t YEAR_SECONDS = 31556952;

static slice to_slice(const char *text) {
    return (slice){text, (uint32_t)strlen(text)};
}

static int64_t generate_seconds(int first_year, int last_year) {
    return (int64_t)((first_year - 1970 + drand48() * (last_year - first_year)) * YEAR_SECONDS);
}

static void select_oracle_zone(const char *name) {
    setenv("TZ", name, 1);
    tzset();
}

static struct tm get_oracle_time(time_t seconds) {
    struct tm fields;
    assert_non_null(localtime_r(&seconds, &fields));
    return fields;
}

static void assert_oracle_offset(int64_t seconds, const zone_offset *offset) {
    struct tm expected = get_oracle_time(seconds);
    assert_int_equal(offset->seconds, expected.tm_gmtoff);
    assert_string_equal(offset->abbreviation, expected.tm_zone);
}

/* Checks both ends of `period`, which contains `seconds`. */
static void assert_oracle_period(int64_t seconds, zone_period period) {
    assert_true(period.start <= seconds && seconds < period.end);
    assert_oracle_offset(seconds, period.offset);
    assert_oracle_offset(MAX_OF(period.start, seconds - YEAR_SECONDS), period.offset);
    assert_oracle_offset(MIN_OF(period.end - 1, seconds + YEAR_SECONDS), period.offset);
}

static void calendar_agrees_with_gmtime(void **) {
    srand48(1);
    for (int i = 0; i < 100000; i++) {
        time_t seconds = i % 2 ? generate_seconds(1500, 2500)
                               : generate_seconds(-CALENDAR_MAX_YEAR, CALENDAR_MAX_YEAR);
        struct tm expected;
        gmtime_r(&seconds, &expected);
        int64_t days = calendar_divide_floor(seconds, SECONDS_PER_DAY);
        calendar_date date = calendar_from_days(days);
        assert_int_equal(date.year, expected.tm_year + 1900);
        assert_int_equal(date.month, expected.tm_mon + 1);
        assert_int_equal(date.day, expected.tm_mday);
        assert_int_equal(calendar_get_weekday(days) % 7, expected.tm_wday);
        assert_int_equal(calendar_to_days(date), days);
        date.day++;
        assert_int_equal(calendar_is_valid(date), calendar_from_days(days + 1).day != 1);
    }
}

/* Checks local times around the transition at the end of `period`. In a gap and in an overlap, the
 * offset before the transition applies. */
static void assert_resolves_transition(const time_zone *zone, zone_period period) {
    int64_t before = get_oracle_time(period.end - 1).tm_gmtoff;
    int64_t after = get_oracle_time(period.end).tm_gmtoff;
    int64_t first = period.end + MIN_OF(before, after), end = period.end + MAX_OF(before, after);
    const int64_t local_times[] = {first - 1, first, (first + end) / 2, end - 1, end};
    for (size_t i = 0; i < COUNT_OF(local_times); i++) {
        int64_t local = local_times[i];
        assert_int_equal(time_zone_to_instant(zone, local), local - (local < end ? before : after));
        local_time_periods periods = time_zone_resolve_local(zone, local);
        assert_int_equal(periods.is_gap, after > before && local >= first && local < end);
        assert_int_equal(periods.later.offset->seconds, local < first ? before : after);
    }
}

static void every_zone_agrees_with_localtime(void **) {
    srand48(2);
    FILE *table = fopen("/usr/share/zoneinfo/zone1970.tab", "r");
    assert_non_null(table);
    int zone_count = 0;
    for (char line[512], name[64]; fgets(line, sizeof line, table);) {
        if (line[0] == '#' || sscanf(line, "%*s %*s %63s", name) != 1)
            continue;
        const time_zone *zone = time_zone_find(to_slice(name));
        assert_non_null(zone);
        select_oracle_zone(name);
        zone_count++;
        for (int i = 0; i < 200; i++) {
            int64_t seconds = generate_seconds(1850, i % 4 ? 2050 : 3000);
            zone_period period = time_zone_find_period(zone, seconds);
            assert_oracle_period(seconds, period);
            if (period.end < INT64_MAX)
                assert_resolves_transition(zone, period);
        }
    }
    fclose(table);
    assert_true(zone_count > 300);
}

static void rules_agree_with_localtime(void **) {
    static const char *const texts[] = {
        "AAA3BBB,J60,J300/1:30:15",
        "AAA-3BBB-5,59/0,300",
        "<+0545>-5:45",
        "<-02>2<-01>,M3.5.0/-1,M10.5.0/0",
        "IST-1GMT0,M10.5.0,M3.5.0/1",
        "EET-2EEST,M3.4.4/50,M10.4.4/50",
    };
    srand48(3);
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        zone_rule rule;
        assert_true(zone_rule_parse(to_slice(texts[index]), &rule));
        select_oracle_zone(texts[index]);
        for (int i = 0; i < 2000; i++) {
            int64_t seconds = generate_seconds(1972, 2500);
            assert_oracle_period(seconds, zone_rule_find_period(&rule, seconds));
        }
    }
}

static void rule_can_state_permanent_daylight_time(void **) {
    zone_rule rule;
    assert_true(zone_rule_parse(to_slice("EST5EDT,0/0,J365/25"), &rule));
    for (int64_t seconds = 0; seconds < 4 * YEAR_SECONDS; seconds += 3600)
        assert_string_equal(zone_rule_find_period(&rule, seconds).offset->abbreviation, "EDT");
}

/* Each input is an exact allocation, so that the sanitizers detect a read past its end. */
static bool decode_copy(const char *bytes, size_t size) {
    char *copy = memcpy(malloc(size), bytes, size);
    zone_history history;
    bool ok = tzif_decode((slice){copy, (uint32_t)size}, &history);
    zone_history_free(&history);
    free(copy);
    return ok;
}

static void rejects_damaged_files(void **) {
    byte_buffer file = temporary_directory_read_file("/usr/share/zoneinfo/Europe/Paris");
    assert_true(decode_copy(file.data, file.size));
    size_t rejected_count = 0;
    for (size_t size = 1; size < file.size; size++) {
        assert_false(decode_copy(file.data, size));
        file.data[size] ^= (char)0x80;
        rejected_count += !decode_copy(file.data, file.size);
        file.data[size] ^= (char)0x80;
    }
    assert_true(rejected_count > 0);

    temporary_directory_write_file("Damaged", file.data, file.size / 2);
    setenv("TZDIR", ".", 1);
    assert_null(time_zone_find(to_slice("Damaged")));
    unsetenv("TZDIR");
    assert_non_null(strstr(error_get_message(), "./Damaged is not a valid TZif file"));
    byte_buffer_free(&file);
}

static void *find_test_zone(void *) {
    return (void *)time_zone_find(to_slice("US/Pacific"));
}

static void threads_share_one_zone(void **) {
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], nullptr, find_test_zone, nullptr), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *zone;
        pthread_join(threads[i], &zone);
        assert_non_null(zone);
        assert_ptr_equal(zone, find_test_zone(nullptr));
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calendar_agrees_with_gmtime),
        cmocka_unit_test(every_zone_agrees_with_localtime),
        cmocka_unit_test(rules_agree_with_localtime),
        cmocka_unit_test(rule_can_state_permanent_daylight_time),
        TEMPORARY_DIRECTORY_TEST(rejects_damaged_files),
        cmocka_unit_test(threads_share_one_zone),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
