#include <err.h>
#include <stdio.h>
#include <vagus/dispatch.h>

static int is_prime(struct vagus_task *task, const void *input, size_t size, void *context)
{
    int number = *(const int *)input, divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0)
        divisor++;
    return divisor * divisor > number;
}

int main(void)
{
    struct vagus_farm *farm = vagus_farm_create(0);
    const struct vagus_result *result;
    int64_t status = farm ? vagus_farm_register(farm, "is_prime", is_prime, NULL) : -1, primes = 0;

    if (status == 0 && (status = vagus_farm_start(farm)) == VAGUS_FARM_LEADER) {
        for (int number = 2; status >= 0 && number < 1000000; number++)
            status = vagus_farm_submit(farm, "is_prime", &number, sizeof number);
        while (status >= 0 && (status = vagus_farm_next(farm, VAGUS_FOREVER, &result)) > 0)
            primes += result->status == 1;
        if (status == 0)
            printf("%d primes below 1000000\n", (int)primes);
    }
    if (status < 0)
        errx(1, "%s", vagus_last_error());
    vagus_farm_destroy(farm);
}
