#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "ganglia/model/apply.h"

static int create(void **state)
{
    *state = model_add_cluster(model_create(&MODEL_DEFAULTS), "c");
    return *state ? 0 : -1;
}

static int destroy(void **state)
{
    model_destroy(((struct cluster *)*state)->model);
    return 0;
}

static void put(struct cluster *cluster, const char *host, const char *name, enum metric_type type,
                const char *text, double now)
{
    struct datagram metadata = {DATAGRAM_METADATA, "", name,
                                .metadata = {name, "", type, SLOPE_BOTH, 60, 100}};
    struct datagram value = {DATAGRAM_VALUE, "", name, .value = {VALUE_STRING, "%s", .text = text}};

    assert_int_equal(cluster_apply(cluster, &metadata, host, "1.1.1.1", now), APPLY_DONE);
    assert_int_equal(cluster_apply(cluster, &value, host, "1.1.1.1", now), APPLY_DONE);
}

static double taken_as(struct cluster *cluster, enum metric_type type, const char *text)
{
    put(cluster, "h", "m", type, text, 0);
    return host_find_series(cluster_find_host(cluster, "h"), "m")->number;
}

TEST(text_is_taken_as_the_number_that_it_is)
{
    assert_true(taken_as(*state, METRIC_FLOAT, "1.0E10") == 1e10);
    assert_true(taken_as(*state, METRIC_INT32, "1.5") == 1.5);
    assert_true(taken_as(*state, METRIC_UINT16, "70000") == 70000);
    assert_true(isnan(taken_as(*state, METRIC_FLOAT, "NaN")));
    assert_true(isnan(taken_as(*state, METRIC_FLOAT, "Infinity")));
    assert_true(isnan(taken_as(*state, METRIC_FLOAT, "abc")));
}

TEST(what_is_held_follows_what_is_alive)
{
    struct cluster *cluster = *state;
    char name[32];

    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 2000; i++) {
            snprintf(name, sizeof name, "m%d_%d", round, i / 2);
            put(cluster, i % 2 ? "a" : "b", name, METRIC_DOUBLE, "1", round * 200);
        }
        model_expire(cluster->model, round * 200 + 1);
        assert_int_equal(model_counts(cluster->model).series, 2000);
        assert_int_equal(model_counts(cluster->model).descriptions, 1000);
    }
    model_expire(cluster->model, 1e6);
    assert_int_equal(model_counts(cluster->model).hosts, 0);
    assert_int_equal(model_counts(cluster->model).descriptions, 0);
}

TEST(a_walk_in_slices_sees_each_lasting_host_once)
{
    struct cluster *cluster = *state;
    struct cursor cursor = {0};

    cluster_add_host(cluster, "b", "", 0);
    cluster_add_host(cluster, "d", "", 0);
    host_remove(cluster_step_host(cluster, &cursor));
    cluster_add_host(cluster, "a", "", 0);
    assert_string_equal(cluster_step_host(cluster, &cursor)->name, "d");
    assert_null(cluster_step_host(cluster, &cursor));
}

static double life_after_value(struct cluster *cluster, double now)
{
    const struct metadata metadata = {"m", "", METRIC_DOUBLE, SLOPE_BOTH, .tmax = 10};
    struct series *series =
        host_describe_series(cluster_add_host(cluster, "h", "", now), &metadata, now);

    series_set_text(series, "1", now);
    return series_stale_from(series) - now;
}

TEST(a_slow_sender_earns_patience_and_an_outage_does_not)
{
    assert_true(life_after_value(*state, 0) == 40);
    assert_true(life_after_value(*state, 5000) == 40);
    assert_true(life_after_value(*state, 5010) == 40);
    assert_true(life_after_value(*state, 5100) == 40);
    assert_true(life_after_value(*state, 5190) == 180);
    assert_true(life_after_value(*state, 5191) == 180);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(text_is_taken_as_the_number_that_it_is, create, destroy),
        cmocka_unit_test_setup_teardown(what_is_held_follows_what_is_alive, create, destroy),
        cmocka_unit_test_setup_teardown(a_walk_in_slices_sees_each_lasting_host_once, create,
                                        destroy),
        cmocka_unit_test_setup_teardown(a_slow_sender_earns_patience_and_an_outage_does_not, create,
                                        destroy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
