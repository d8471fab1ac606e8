#include "sensors/discover.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const KIND_NAMES[SENSOR_KINDS] = {"temp", "fan", "power"};

/* An hwmon device or a thermal zone. */
struct chip {
    char folder[PATH_MAX];
    char name[SENSOR_WORD_SIZE];
    char place[SENSOR_WORD_SIZE]; /* what tells it from others of its name */
    bool is_zone;
    bool has_namesake;
};

__attribute__((format(printf, 3, 4))) static char *put(char *text, size_t size, const char *format,
                                                       ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

#define PUT(array, ...) put(array, sizeof(array), __VA_ARGS__)

char *sensors_read_line(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file >= 0 ? read(file, text, size - 1) : -1;

    if (file >= 0)
        close(file);
    text[got > 0 ? got : 0] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return text;
}

/* "CPU Fan #1" becomes "cpu_fan_1". */
static void tidy(char *name)
{
    char *to = name;

    for (const char *from = name; *from; from++) {
        if (isalnum((unsigned char)*from))
            *to++ = (char)tolower((unsigned char)*from);
        else if (to > name && to[-1] != '_')
            *to++ = '_';
    }
    to[to > name && to[-1] == '_' ? -1 : 0] = '\0';
}

static bool measures_cpu(const char *chip)
{
    static const char *const marks[] = {"coretemp", "k8temp", "k10temp", "zenpower",   "x86_pkg",
                                        "cpu",      "soc",    "bigcore", "littlecore", "bcm2835"};

    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if (strstr(chip, marks[i]))
            return true;
    }
    return false;
}

/* The nearest bus address above the chip, such as 0000:01:00.0 for the drive that is nvme1 today.
 */
static void find_place(struct chip *chip)
{
    char path[PATH_MAX], device[PATH_MAX];

    if (!realpath(PUT(path, "%s/device", chip->folder), device) && !realpath(chip->folder, device))
        return;
    PUT(chip->place, "%s", basename(device));

    char *devices = strstr(device, "/devices/");
    for (char *slash; devices && (slash = strrchr(devices, '/')); *slash = '\0') {
        if (strpbrk(slash, ":.-")) {
            PUT(chip->place, "%s", slash + 1);
            return;
        }
    }
}

static void read_chip(struct chip *chip, const char *name_file)
{
    PUT(chip->folder, "%.*s", (int)(strrchr(name_file, '/') - name_file), name_file);
    chip->is_zone = strcmp(basename(name_file), "type") == 0;
    tidy(sensors_read_line(name_file, chip->name, sizeof chip->name));
    if (chip->is_zone)
        PUT(chip->place, "%s", basename(chip->folder) + strlen("thermal_zone"));
    else
        find_place(chip);
}

/* The number after `start`, or -1. */
static long number_after(const char *text, const char *start)
{
    size_t length = strlen(start);

    if (strncmp(text, start, length) != 0 || !isdigit((unsigned char)text[length]))
        return -1;
    return strtol(text + length, NULL, 10);
}

static long package_of(const char *label)
{
    long package = number_after(label, "Package id ");

    return package >= 0 ? package : number_after(label, "Physical id ");
}

/* Intel's inputs keep the names of Ganglia's cpu_temp module, so that their history goes on. */
static bool name_as_ganglia(const struct chip *chip, const char *label, struct sensor *sensor)
{
    char path[PATH_MAX], first[SENSOR_WORD_SIZE];
    long core = number_after(label, "Core ");
    long package = package_of(
        sensors_read_line(PUT(path, "%s/temp1_label", chip->folder), first, sizeof first));

    if (package < 0)
        package = number_after(chip->place, "coretemp.");
    if (package_of(label) >= 0)
        PUT(sensor->name, "cpu_temp_physical_%ld", package_of(label));
    else if (core >= 0 && package >= 0)
        PUT(sensor->name, "cpu_temp_core_%ld_%ld", package, core);
    return sensor->name[0];
}

static bool is_taken(const struct sensors *sensors, const char *name)
{
    for (size_t i = 0; i < sensors->count; i++) {
        if (strcmp(sensors->items[i].name, name) == 0)
            return true;
    }
    return false;
}

/* `stem` is such as "temp2", and "" for a zone. */
static void name_sensor(const struct sensors *sensors, const struct chip *chip, const char *stem,
                        struct sensor *sensor)
{
    const char *kind = KIND_NAMES[sensor->kind];
    const char *place = chip->has_namesake ? chip->place : "";
    char path[PATH_MAX], label[SENSOR_WORD_SIZE], first_choice[sizeof sensor->name];

    if (!sensors_read_line(PUT(path, "%s/%s_label", chip->folder, stem), label, sizeof label)[0])
        PUT(label, "%s", stem[0] ? stem + strlen(kind) : "");
    PUT(sensor->title, "%s%s%s %s %s", chip->name, place[0] ? " " : "", place, kind, label);
    if (strcmp(chip->name, "coretemp") != 0 || !name_as_ganglia(chip, label, sensor))
        tidy(PUT(sensor->name, "%s %s %s %s", kind, chip->name, place, label));

    PUT(first_choice, "%s", sensor->name);
    PUT(sensor->chip, "%s", chip->name);
    PUT(sensor->address, "%s", place);
    PUT(sensor->label, "%s", label);
    for (int serial = 2; is_taken(sensors, sensor->name); serial++) {
        PUT(sensor->name, "%s_%d", first_choice, serial);
        PUT(sensor->label, "%s %d", label, serial);
    }
}

/* AMD's Tctl steers the fans, and on some models lies up to 27 degrees above Tdie. */
static bool is_offset(const struct chip *chip, const char *stem)
{
    char path[PATH_MAX], label[SENSOR_WORD_SIZE];
    glob_t labels = {0};
    bool has_die = false;

    sensors_read_line(PUT(path, "%s/%s_label", chip->folder, stem), label, sizeof label);
    if (strcmp(label, "Tctl") != 0)
        return false;
    glob(PUT(path, "%s/temp*_label", chip->folder), 0, NULL, &labels);
    for (size_t i = 0; i < labels.gl_pathc; i++)
        has_die |= strcmp(sensors_read_line(labels.gl_pathv[i], label, sizeof label), "Tdie") == 0;
    globfree(&labels);
    return has_die;
}

static int add_sensor(struct sensors *sensors, const struct chip *chip, enum sensor_kind kind,
                      const char *input)
{
    struct sensor *items = reallocarray(sensors->items, sensors->count + 1, sizeof *items);
    const char *file = basename(input);
    char stem[SENSOR_WORD_SIZE], path[PATH_MAX];

    if (!items)
        return -1;
    sensors->items = items;
    PUT(stem, "%.*s", chip->is_zone ? 0 : (int)strcspn(file, "_"), file);

    /* Some meters give both an instant and an average. */
    if (strstr(file, "_average") && access(PUT(path, "%s/%s_input", chip->folder, stem), F_OK) == 0)
        return 0;

    struct sensor sensor = {.kind = kind,
                            .is_cpu = kind == SENSOR_TEMPERATURE && measures_cpu(chip->name) &&
                                      !is_offset(chip, stem),
                            .input = strdup(input)};
    if (!sensor.input)
        return -1;
    if (access(PUT(path, "%s/%s_fault", chip->folder, stem), F_OK) == 0)
        sensor.fault = strdup(path);
    name_sensor(sensors, chip, stem, &sensor);
    items[sensors->count++] = sensor;
    return 0;
}

static int add_inputs(struct sensors *sensors, const struct chip *chip, enum sensor_kind kind,
                      const char *files)
{
    char pattern[PATH_MAX];
    glob_t inputs = {0};
    int status = 0;

    glob(PUT(pattern, "%s/%s", chip->folder, files), GLOB_BRACE, NULL, &inputs);
    for (size_t i = 0; i < inputs.gl_pathc && status == 0; i++)
        status = add_sensor(sensors, chip, kind, inputs.gl_pathv[i]);
    globfree(&inputs);
    return status;
}

static int add_chip(struct sensors *sensors, struct chip *chip, const struct chip *all,
                    size_t count)
{
    for (const struct chip *other = all; other < all + count; other++) {
        if (other == chip || strcmp(other->name, chip->name) != 0)
            continue;

        /* The kernel shows many a zone as an hwmon device too. */
        if (chip->is_zone && !other->is_zone)
            return 0;
        chip->has_namesake |= other->is_zone == chip->is_zone;
    }
    if (chip->is_zone)
        return add_inputs(sensors, chip, SENSOR_TEMPERATURE, "temp");
    if (add_inputs(sensors, chip, SENSOR_TEMPERATURE, "temp[0-9]*_input") < 0 ||
        add_inputs(sensors, chip, SENSOR_FAN, "fan[0-9]*_input") < 0)
        return -1;
    return add_inputs(sensors, chip, SENSOR_POWER, "power[0-9]*_{input,average}");
}

static int compare_places(const void *one, const void *other)
{
    return strverscmp(((const struct chip *)one)->place, ((const struct chip *)other)->place);
}

int sensors_discover(struct sensors *sensors, const char *sys_root)
{
    char pattern[PATH_MAX], path[PATH_MAX];
    glob_t found = {0};

    sensors_release(sensors);
    glob(PUT(pattern, "%s/class/{hwmon/hwmon*,thermal/thermal_zone*}", sys_root), GLOB_BRACE, NULL,
         &found);

    size_t count = 0;
    struct chip *chips = calloc(found.gl_pathc + 1, sizeof *chips);
    for (size_t i = 0; chips && i < found.gl_pathc; i++) {
        /* Old drivers keep their files one level down. */
        if (access(PUT(path, "%s/type", found.gl_pathv[i]), F_OK) == 0 ||
            access(PUT(path, "%s/name", found.gl_pathv[i]), F_OK) == 0 ||
            access(PUT(path, "%s/device/name", found.gl_pathv[i]), F_OK) == 0)
            read_chip(&chips[count++], path);
    }
    globfree(&found);
    if (!chips)
        return -1;

    int status = 0;
    qsort(chips, count, sizeof *chips, compare_places);
    for (size_t i = 0; i < count && status == 0; i++)
        status = add_chip(sensors, &chips[i], chips, count);
    free(chips);
    return status;
}

void sensors_release(struct sensors *sensors)
{
    for (size_t i = 0; i < sensors->count; i++) {
        free(sensors->items[i].input);
        free(sensors->items[i].fault);
    }
    free(sensors->items);
    *sensors = (struct sensors){0};
}
