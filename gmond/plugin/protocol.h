/* How gmond talks to a host: a process that keeps one plugin or module loaded. The two ship
 * together, so this is no public format.
 *
 * gmond writes a request, a line, to its standard input. The host answers on its standard output
 * with metric lines, as an executable plugin would, and then with one closing line. It exits at the
 * end of its input. Parameters travel in the environment, where other users cannot read them. */
#pragma once

/* To a module: every metric with all its options, and NaN for a value. */
#define REQUEST_DESCRIBE "describe"
/* A module gets a 0 or 1 after it for each metric, in the order in which it described them. */
#define REQUEST_COLLECT "collect "

#define REPLY_DONE ".done"
#define REPLY_NOTHING ".nothing"
#define REPLY_FAILED ".failed " /* and why */

/* The launcher's status after it has printed REPLY_FAILED. */
enum { EXIT_NOT_LAUNCHED = 126 };

/* Starts a line that stands for a metric that could not be read, and says why. */
#define REPLY_FAULT ".fault "

/* Starts a line that names the file that the next lines come from. */
#define REPLY_FILE ".file "

#define TEXTFILE_SUFFIX ".prom"
#define PARAMETER_PREFIX "VAGUS_PARAM_"
#define MODULE_PARAMS_VARIABLE "VAGUS_MODULE_PARAMS"
#define MODULE_CONFIG_VARIABLE "VAGUS_MODULE_CONFIG"

/* An option of a metric line that Ganglia's XML shows as an EXTRA_ELEMENT: "extra:NAME=value". */
#define EXTRA_PREFIX "extra:"

enum { PLUGIN_MOST_METRICS = 32768, PLUGIN_MOST_OUTPUT_BYTES = 4 << 20 };
