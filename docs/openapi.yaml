openapi: 3.1.0
info:
  title: Vagus
  version: "1"
  description: >-
    What gmetad knows of a cluster, read-only. Times are seconds since the epoch, and what is
    unknown is null. An empty parameter counts as absent, and an unknown one is refused. Later
    releases may add routes, parameters and keys; none goes away or changes its meaning.
  license: {name: BSD-3-Clause, identifier: BSD-3-Clause}
servers:
  - url: ../..
    description: The dashboard's own address, under whatever prefix it has.

paths:
  /api/v1/grid:
    get:
      summary: The grid, its clusters and lower grids, and what is wrong with gmetad
      responses:
        "200":
          description: The grid.
          content: {application/json: {schema: {$ref: "#/components/schemas/Grid"}}}
        default: &error {$ref: "#/components/responses/Error"}
  /api/v1/summary:
    get:
      summary: The sum of every numeric metric over a cluster, or over the grid
      parameters:
        - &cluster {$ref: "#/components/parameters/cluster"}
      responses:
        "200":
          description: The sums.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Sum"}}}
        default: *error
  /api/v1/alerts:
    get:
      summary: The alerts that are firing, the oldest first, 1,000 at a time
      parameters:
        - *cluster
        - {name: host, in: query, schema: {type: string}}
        - {name: offset, in: query, schema: {type: integer, default: 0}}
      responses:
        "200":
          description: The alerts.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Alert"}}}
        default: *error
  /api/v1/rules:
    get:
      summary: The alert rules
      responses:
        "200":
          description: The rules.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [name, condition, firing, matches, default, drains]
                  properties:
                    name: {type: string}
                    condition: {type: string}
                    firing: {type: integer}
                    matches: {type: boolean, description: Some host has had all that it needs.}
                    default: {type: boolean}
                    drains: {type: boolean}
        default: *error
  /api/v1/annotations:
    get:
      summary: Alerts past and present, notes, drains and silences, the newest first
      description: Those that overlap the span; without one, all.
      parameters:
        - *cluster
        - {name: host, in: query, schema: {type: string}}
        - {name: kind, in: query, schema: {enum: [all, alert, note, drain, silence], default: all}}
        - {$ref: "#/components/parameters/start"}
        - {$ref: "#/components/parameters/end"}
        - {$ref: "#/components/parameters/range"}
        - {name: limit, in: query, schema: {type: integer, default: 1000, maximum: 10000}}
      responses:
        "200":
          description: The annotations.
          content:
            application/json:
              schema:
                type: object
                required: [annotations, total, dropped_before]
                properties:
                  annotations: {type: array, items: {$ref: "#/components/schemas/Annotation"}}
                  total: {type: integer, description: With those past the limit.}
                  dropped_before:
                    type: [number, "null"]
                    description: Some that ended before this time are no longer kept.
        default: *error
  /api/v1/hosts:
    get:
      summary: The hosts, by cluster and name
      parameters:
        - *cluster
        - &host_regex {$ref: "#/components/parameters/host_regex"}
        - name: state
          in: query
          description: "`overloaded` is a live load_one of over twice cpu_num."
          schema: {enum: [all, up, down, overloaded], default: all}
      responses:
        "200":
          description: The hosts.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Host"}}}
        default: *error
  /api/v1/host:
    get:
      summary: One host, with all its metrics
      parameters:
        - *cluster
        - &host {name: host, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: The host.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Host"
                required: [metrics]
                properties:
                  metrics: {type: array, items: {$ref: "#/components/schemas/Value"}}
        default: *error
  /api/v1/value:
    get:
      summary: One metric of one host, cheap enough for a check every second
      parameters:
        - *cluster
        - *host
        - {name: metric, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: The metric.
          content: {application/json: {schema: {$ref: "#/components/schemas/Value"}}}
        default: *error
  /api/v1/values:
    get:
      summary: A few metrics of every host, in columns
      parameters:
        - *cluster
        - *host_regex
        - {name: metric, in: query, schema: {type: array, maxItems: 8, items: {type: string}}}
        - &select
          name: select
          in: query
          description: Selectors, such as fs_used{mount="/"} or max(gpu_temp).
          schema: {type: array, maxItems: 16, items: {type: string}}
      responses:
        "200":
          description: The table.
          content: {application/json: {schema: {$ref: "#/components/schemas/Values"}}}
        default: *error
  /api/v1/metrics:
    get:
      summary: The metrics that any host has, 10,000 at a time
      parameters:
        - *cluster
        - {name: offset, in: query, schema: {type: integer, default: 0}}
      responses:
        "200":
          description: The metrics.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Metric"}}}
        default: *error
  /api/v1/search:
    get:
      summary: The hosts and metrics that have a text in their names or titles, the best first
      parameters:
        - {name: q, in: query, required: true, schema: {type: string}}
        - name: limit
          in: query
          description: Of each kind.
          schema: {type: integer, minimum: 1, maximum: 1000, default: 20}
      responses:
        "200":
          description: What was found.
          content: {application/json: {schema: {$ref: "#/components/schemas/Found"}}}
        default: *error
  /api/v1/network:
    get:
      summary: The results of vagus nettest; host_regex selects the senders
      parameters: [*cluster, *host_regex]
      responses:
        "200":
          description: The readings. More than 100,000 are refused.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Reading"}}}
        default: *error
  /api/v1/history:
    get:
      summary: Curves on common steps, of whatever has history, live or not
      description: >-
        It needs metric, metric_regex, select, report, or view and item. With neither host nor a
        pattern, the curves are the sums over the cluster, or over the grid.
      parameters:
        - *cluster
        - {name: host, in: query, schema: {type: array, maxItems: 100, items: {type: string}}}
        - *host_regex
        - {name: metric, in: query, schema: {type: array, maxItems: 100, items: {type: string}}}
        - name: metric_regex
          in: query
          description: As host_regex, for the names of metrics.
          schema: &patterns {type: array, maxItems: 8, items: {type: string, maxLength: 1024}}
        - *select
        - name: report
          in: query
          description: cpu, load, memory or network; or NAME_report, from a saved file.
          schema: {type: string}
        - {name: view, in: query, description: The name of a saved view., schema: {type: string}}
        - {name: item, in: query, description: An item_id in that view., schema: {type: string}}
        - &start {$ref: "#/components/parameters/start"}
        - &end {$ref: "#/components/parameters/end"}
        - &range {$ref: "#/components/parameters/range"}
        - name: points
          in: query
          description: The most steps wanted. Rounding the ends may add one.
          schema: {type: integer, minimum: 1, maximum: 10000, default: 500}
        - name: reduce
          in: query
          description: What stands for the values in one step.
          schema: {enum: [mean, max], default: mean}
        - name: limit
          in: query
          description: The most curves; 100 for JSON unless given. A CSV has all, or is refused.
          schema: {type: integer, minimum: 1, maximum: 2000}
        - name: format
          in: query
          description: "`sheet` is CSV with each curve's host and units in its heading."
          schema: {enum: [json, csv, sheet], default: json}
      responses:
        "200":
          description: The curves.
          content:
            application/json: {schema: {$ref: "#/components/schemas/History"}}
            text/csv: {}
        default: *error
  /api/v1/archive:
    get:
      summary: The hosts that have RRDs, live or not; or one of them, with its metrics
      parameters:
        - *cluster
        - {name: host, in: query, schema: {type: string}}
        - *host_regex
      responses:
        "200":
          description: The hosts, in no order. None for a name that has no RRD.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Stored"}}}
        default: *error
  /api/v1/views:
    get:
      summary: The saved views in the folders of http_views
      responses:
        "200":
          description: The views, and why any file was left out.
          content: {application/json: {schema: {$ref: "#/components/schemas/Views"}}}
        default: *error
  /api/v1/events:
    get:
      summary: Server-sent events that say when to ask again
      description: >-
        The event "change" comes at most four times a second, after a value, a host or an alert has
        changed. The event "heartbeat" comes after two seconds without one. The data of both is
        {"time": seconds}. A slow reader skips events.
      responses:
        "200": {description: The stream., content: {text/event-stream: {}}}
        default: *error
  /api/v1/nodes:
    get:
      summary: The dispatcher's nodes
      responses:
        "200":
          description: The nodes, by name.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Node"}}}
        default: *error
  /api/v1/jobs:
    get:
      summary: The jobs, newest first
      parameters:
        - &source
          name: source
          in: query
          description: Whose jobs. The default is vagus, unless gmetad follows only Slurm.
          schema: {enum: [vagus, slurm]}
        - name: q
          in: query
          description: Words that are each in the name, user or state, in any case; or "#12".
          schema: {type: string}
        - name: state
          in: query
          description: "`active` is waiting or running."
          schema:
            enum: [active, all, waiting, running, done, failed, cancelled, unrunnable, ended]
            default: active
        - {name: user, in: query, schema: {type: string}}
        - {name: name, in: query, description: The whole name., schema: {type: string}}
        - name: before
          in: query
          description: Only jobs with a lower id.
          schema: {type: integer, minimum: 1}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 200}}
        - name: page
          in: query
          description: Answer with a JobPage, which tells where the listing goes on.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: The jobs.
          content:
            application/json:
              schema:
                oneOf:
                  - {type: array, items: {$ref: "#/components/schemas/Job"}}
                  - {$ref: "#/components/schemas/JobPage"}
        default: *error
  /api/v1/job:
    get:
      summary: One job, with its request, use, advice, attempts, and each node's weight over its time
      parameters:
        - &job {name: job, in: query, required: true, schema: {type: integer, minimum: 0}}
        - name: task
          in: query
          description: List just the attempts of the task with this number, each with its curve.
          schema: {type: integer, minimum: 0}
        - name: attempts
          in: query
          description: Of more, it lists the running and failed ones and a sample of the rest.
          schema: {type: integer, minimum: 0, maximum: 20000, default: 2000}
        - {name: from, in: query, description: Only attempts that ran after this time., schema: {type: number}}
        - {name: to, in: query, description: And before this one., schema: {type: number}}
        - *source
      responses:
        "200":
          description: The job.
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/JobDetails"}
                  - {$ref: "#/components/schemas/SlurmJobDetails"}
        default: *error
  /api/v1/job_attempts:
    get:
      summary: All the attempts of a job, in pages
      parameters:
        - *job
        - *source
        - name: state
          in: query
          schema:
            enum: [all, running, succeeded, failed, retried, requeued, cancelled, aborted, unknown]
            default: all
        - {name: node, in: query, schema: {type: string}}
        - name: order
          in: query
          description: "`trouble` puts failures first and successes last. A measure goes downwards."
          schema: {enum: [trouble, task, seconds, cores, memory, gpu], default: trouble}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 1000, default: 50}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [attempts, total, counts]
                properties:
                  attempts:
                    type: array
                    items:
                      oneOf:
                        - {$ref: "#/components/schemas/Attempt"}
                        - {$ref: "#/components/schemas/SlurmAttempt"}
                  total: {type: integer, description: On all pages.}
                  counts:
                    type: object
                    description: By state, whichever `state` was asked for.
                    additionalProperties: {type: integer}
        default: *error
  /api/v1/stays:
    get:
      summary: The jobs that ran on a node in a range of time, with exact counts
      parameters:
        - {name: node, in: query, required: true, schema: {type: string}}
        - *source
        - *start
        - *end
        - *range
      responses:
        "200":
          description: The jobs that run, and the latest 500 that have ended.
          content:
            application/json:
              schema:
                type: object
                required: [stays, omitted]
                properties:
                  omitted: {type: integer, description: The attempts of further jobs.}
                  stays:
                    type: array
                    items:
                      type: object
                      required: [job, name, user, attempts, spans]
                      properties:
                        job: {type: integer}
                        name: {type: string}
                        user: {type: string}
                        attempts: {type: integer}
                        spans:
                          type: array
                          description: Starts and ends. Gaps under a thousandth of the range are closed.
                          items: {type: array, items: {type: number}}
        default: *error
  /api/v1/users:
    get:
      summary: What each user holds, and their caps
      responses:
        "200":
          description: The default caps, under the name null, and then the users.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/User"}}}
        default: *error
  /api/v1/running:
    get:
      summary: How many tasks each job has on each node now
      parameters: [*source]
      responses:
        "200":
          description: One entry for each node and job.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Running"}}}
        default: *error
  /api/v1/tasks:
    get:
      summary: The attempts that run, with their CPU and memory now
      parameters:
        - {name: job, in: query, description: Only this job's., schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: The attempts.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Task"}}}
        default: *error
  /api/v1/usage:
    get:
      summary: What attempts used in a period, by user, name or node
      parameters:
        - name: by
          in: query
          description: Any of user, name and node, with commas between.
          schema: {type: string, default: user}
        - name: since
          in: query
          description: A time, as `start` takes them. Without it, there is no bound.
          schema: {type: string}
        - {name: until, in: query, description: Likewise., schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: name, in: query, description: A job's whole name., schema: {type: string}}
        - {name: node, in: query, schema: {type: string}}
        - name: wasteful
          in: query
          description: Also list so many of the jobs that left the most CPU time idle.
          schema: {type: integer, minimum: 0, maximum: 100, default: 0}
        - *source
        - {name: format, in: query, schema: {enum: [json, csv], default: json}}
      responses:
        "200":
          description: The report.
          content:
            application/json: {schema: {$ref: "#/components/schemas/UsageReport"}}
            text/csv: {}
        default: *error
  /api/v1/attempts:
    get:
      summary: The attempts that ran on a node in a range of time
      parameters:
        - {name: node, in: query, required: true, schema: {type: string}}
        - *start
        - *end
        - *range
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 20000, default: 2000}
      responses:
        "200":
          description: The attempts.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Attempt"}}}
        default: *error
  /api/v1/why:
    get:
      summary: Why a job or a task waits, or went where it did
      parameters:
        - *job
        - {name: task, in: query, schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: Plain sentences.
          content:
            application/json:
              schema:
                type: object
                required: [lines]
                properties: {lines: {type: array, items: {type: string}}}
        default: *error
  /api/v1/output:
    get:
      summary: The first 64 KiB of a task's output, and of its errors, and their last 16 KiB; 403 without http_show_commands
      parameters:
        - *job
        - {name: task, in: query, required: true, schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: What it printed.
          content:
            application/json:
              schema:
                type: object
                required: [output, errors, truncated]
                properties:
                  output: {type: string}
                  errors: {type: string}
                  truncated: {type: boolean}
                  errors_end:
                    type: string
                    description: Only if `errors` is cut, and the end could be read.
        default: *error
  /metrics:
    get:
      summary: All live values, in Prometheus's text format
      parameters:
        - *cluster
        - *host_regex
        - name: select
          in: query
          description: Selectors, such as gpu_* or max(gpu_temp).
          schema: {type: array, items: {type: string}, maxItems: 16}
      responses:
        "200": {description: The values., content: {text/plain: {}}}
        default: *error
  /healthz:
    get:
      summary: Whether gmetad answers, and what is wrong
      responses:
        "200":
          description: It is running, even when it is degraded.
          content:
            application/json:
              schema:
                type: object
                required: [status, problems]
                properties:
                  status: {enum: [ok, degraded]}
                  problems: {type: array, items: {type: string}}

components:
  parameters:
    cluster:
      name: cluster
      in: query
      description: A cluster or a lower grid. Without it, all of them.
      schema: {type: string}
    host_regex:
      name: host_regex
      in: query
      description: PCRE, unanchored and blind to case. A name need match only one of them.
      schema: *patterns
    start:
      name: start
      in: query
      description: Seconds since the epoch, now, -2h, yesterday, or 2030-01-31T12:00:00Z.
      schema: {type: string}
    end:
      name: end
      in: query
      description: As start.
      schema: {type: string, default: now}
    range:
      name: range
      in: query
      description: In place of start, a length such as 90, 15m, day or year; at most 3,660 days.
      schema: {type: string, default: hour}

  responses:
    Error:
      description: >-
        400 for a bad parameter and 404 for an unknown name, with the parameter's name first; 403
        for what is not shown; 503 when gmetad is too busy or the dispatcher is away.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}

  schemas:
    Sum:
      type: object
      required: [metric, sum, hosts, mean, units]
      properties:
        metric: {type: string}
        sum: &maybe {type: [number, "null"]}
        mean: {type: [number, "null"], description: "Over the hosts; of cpu_user and the like, over CPUs."}
        hosts: {type: integer, description: How many are in the sum.}
        units: {type: string}
    Grid:
      type: object
      required: [name, version, time, hosts_up, hosts_down, alerts, members, problems, dispatcher,
                 show_commands]
      properties:
        name: {type: string}
        version: {type: string, description: Of Vagus.}
        time: {type: number}
        hosts_up: {type: integer}
        hosts_down: {type: integer}
        alerts: {type: integer}
        members:
          type: array
          items:
            type: object
            required: [name, kind, url, hosts_up, hosts_down, sums]
            properties:
              name: {type: string}
              kind: {enum: [cluster, grid]}
              url: {type: string, description: As its sender gave it; check it before use.}
              hosts_up: {type: integer}
              hosts_down: {type: integer}
              sums:
                type: array
                description: Only those of the overview's figures.
                items: {$ref: "#/components/schemas/Sum"}
        problems: {type: array, items: {type: string}}
        dispatcher: {type: boolean, description: Whether one is configured.}
        slurm: {type: boolean, description: Whether gmetad follows Slurm's jobs.}
        show_commands: {type: boolean}
    Alert:
      type: object
      required: [name, condition, cluster, host, metric, labels, value, since, silence, drains]
      properties:
        name: {type: string}
        condition: {type: string}
        cluster: {type: string}
        host: {type: string}
        metric: {type: [string, "null"], description: Null for a rule about a host being down.}
        labels: {type: object, additionalProperties: {type: string}}
        value: *maybe
        since: {type: number}
        silence: {type: [integer, "null"], description: The id of one that quiets it.}
        drains: {type: boolean}
    Annotation:
      type: object
      required: [id, kind, start, end, name, cluster, hosts, metric, value, text, user]
      properties:
        id: {type: [integer, "null"]}
        kind: {enum: [alert, note, drain, silence]}
        start: {type: number}
        end: {type: [number, "null"], description: Null while it goes on.}
        name: {type: string, description: "An alert's rule; in a silence, a pattern."}
        cluster: {type: string, description: Empty for all.}
        hosts: {type: string, description: "A host; in a note or a silence, a host list or empty."}
        host_regex: {type: string, description: Only in a note from ganglia-web's events.json.}
        metric: {type: string}
        value: *maybe
        text: {type: string, description: "A note, a reason, or an alert's condition."}
        user: {type: string}
    Host:
      type: object
      required: [name, cluster, ip, up, reported, location, tags]
      properties:
        name: {type: string}
        cluster: {type: string}
        ip: {type: string}
        up: {type: boolean}
        reported: {type: number, description: When it was last heard.}
        location: {type: string}
        tags: {type: string}
        load: {type: number, description: Only in the list of those that are overloaded.}
        cpus: {type: number, description: Likewise.}
    Stored:
      type: object
      required: [name, cluster]
      properties:
        name: {type: string}
        cluster: {type: string}
        metrics:
          type: array
          items:
            type: object
            required: [name, written]
            properties:
              name: {type: string}
              written: {type: integer, description: When its file was last changed.}
    Views:
      type: object
      required: [views, problems]
      properties:
        views:
          type: array
          items:
            type: object
            required: [name, file, content]
            properties: {name: {type: string}, file: {type: string}, content: {type: object}}
        problems: {type: array, items: {type: string}}
    Metric:
      type: object
      required: [name, title, description, group, units, type, slope, family, labels]
      properties:
        name: {type: string}
        title: {type: string}
        description: {type: string}
        group: {type: string}
        units: {type: string}
        type: {type: string, description: Ganglia's name for it.}
        slope: {type: string, description: Ganglia's name for it.}
        family: {type: string, description: "Its own name, if it names none."}
        labels: &metric_labels {type: object, additionalProperties: {type: string}}
    Value:
      $ref: "#/components/schemas/Metric"
      required: [value, rate, age, stale]
      properties:
        value: {type: [number, string, "null"]}
        rate: {type: [number, "null"], description: "Of a counter, a second."}
        age: {type: number, description: Seconds since it was heard.}
        stale: {type: boolean, description: Its host is down or it is four times overdue.}
    Values:
      type: object
      description: Place i of cluster, up and each metric's values belongs to place i of hosts.
      required: [clusters, hosts, cluster, up, metrics]
      properties:
        clusters: {type: array, items: {type: string}}
        hosts: {type: array, items: {type: string}}
        cluster: {type: array, items: {type: integer, description: A place in clusters.}}
        up: {type: array, items: {type: boolean}}
        metrics:
          type: array
          items:
            type: object
            required: [name, units, values, stale]
            properties:
              name: {type: string}
              units: {type: string}
              values: {type: array, items: *maybe}
              stale: {type: array, items: {type: integer, description: A place in hosts.}}
              rates: {type: array, items: *maybe, description: Only of a counter.}
              texts: {type: array, items: {type: [string, "null"]}, description: Only of a text.}
        selections:
          type: array
          description: One for each `select`. Counters come as rates.
          items:
            type: object
            required: [select, units, series]
            properties:
              select: {type: string}
              units: {type: string}
              series:
                type: array
                description: An aggregate has one for each host, and leaves out what is stale.
                items:
                  type: object
                  required: [host, name, labels, value, stale]
                  properties:
                    host: {type: integer, description: A place in hosts.}
                    name: {type: [string, "null"], description: Null for an aggregate.}
                    labels: *metric_labels
                    value: *maybe
                    stale: {type: boolean}
    Found:
      type: object
      required: [hosts, metrics, hosts_matched, metrics_matched]
      properties:
        hosts_matched: {type: integer}
        metrics_matched: {type: integer}
        hosts:
          type: array
          items:
            type: object
            required: [name, cluster, up]
            properties: {name: {type: string}, cluster: {type: string}, up: {type: boolean}}
        metrics: {type: array, items: {$ref: "#/components/schemas/Metric"}}
    Reading:
      type: object
      required: [cluster, from, to, measure, value, units, age]
      properties:
        cluster: {type: string}
        from: {type: string}
        to: {type: string}
        measure: {enum: [latency, loaded_latency, bandwidth]}
        value: *maybe
        units: {type: string}
        age: {type: number}
    History:
      type: object
      required: [title, start, end, step, matched, times, series]
      properties:
        title: {type: string}
        start: {type: integer}
        end: {type: integer}
        step: {type: integer, description: Seconds.}
        matched: {type: integer, description: More than there are series if some did not fit.}
        uncounted:
          type: boolean
          description: >-
            Present if over 10,000 live curves did not fit. Then `matched` lacks those that only
            the archive has.
        unweighted_until:
          type: integer
          description: >-
            Present if a CPU report has steps at which hosts count alike, whatever their CPUs. It is
            the last of them.
        times: {type: array, items: {type: integer, description: The end of a step.}}
        series:
          type: array
          items:
            type: object
            required: [label, cluster, host, metric, labels, units, stacked, values]
            properties:
              label: {type: string}
              cluster: {type: [string, "null"]}
              host: {type: [string, "null"]}
              metric: {type: string, description: "Of an aggregate, its selector."}
              labels: *metric_labels
              units: {type: string}
              stacked: {type: boolean, description: How a report means it to be drawn.}
              values: {type: array, items: *maybe, description: Null is a gap.}
    Node:
      type: object
      description: docs/protocols.md has the further keys.
      required: [name, state, reason, slots, used, used_exact, weight, cores, foreign, metrics]
      properties:
        name: {type: string}
        state: {enum: [up, paused, draining, drained, set-aside, silent, down, revoked]}
        reason: {type: string}
        slots: {type: integer}
        labels: {type: array, items: {type: string}, description: NAME or NAME=VALUE.}
        used: {type: integer, description: Rounded up.}
        used_exact: {type: number, description: A task may hold a part of a slot.}
        weight: {type: number, description: Tasks' worth of CPU that it can give now.}
        cores: *maybe
        foreign: {type: [number, "null"], description: Runnable threads that are not tasks.}
        metrics: {enum: [direct, tunnelled, none]}
    Job:
      type: object
      description: docs/protocols.md has the further keys.
      required: [id, name, user, command, kind, state, reason, policy, submitted, started, ended,
                 tasks, waiting, running, succeeded, failed, retried, requeued, cpu_seconds,
                 peak_memory, task_seconds, seconds_left]
      properties:
        id: {type: integer}
        name: {type: string}
        user: {type: string}
        command: {type: [string, "null"], description: Null without http_show_commands.}
        command_cut: {type: boolean, description: A listing has only its first 4096 bytes.}
        kind: {enum: [run, batch, exec, gang, farm]}
        state: {enum: [waiting, running, done, failed, cancelled, unrunnable, unknown]}
        source: {const: slurm, description: "Only Slurm's jobs have it, and only they can be unknown."}
        as_of: &as_of {type: [integer, "null"], description: "For Slurm: when it last answered."}
        reason: {type: string}
        policy: {type: string}
        submitted: {type: number}
        started: *maybe
        ended: *maybe
        tasks: {type: integer}
        waiting: {type: integer}
        running: {type: integer}
        succeeded: {type: integer}
        failed: {type: integer}
        cancelled: {type: integer, description: "Tasks that a cancel or a halt ended, and aborted ranks."}
        retried: {type: integer}
        requeued: {type: integer, description: Attempts that gave way or moved.}
        cpu_seconds: {type: [number, "null"], description: Of all its attempts.}
        peak_memory: {type: [integer, "null"], description: Of its largest attempt.}
        gpu_seconds: {type: [number, "null"], description: That its attempts kept GPUs busy.}
        peak_gpu_memory: {type: [integer, "null"], description: Of its largest attempt.}
        task_seconds: *maybe
        seconds_left: *maybe
    JobPage:
      type: object
      required: [jobs, next, waiting, running]
      properties:
        jobs:
          type: array
          description: It may have fewer than `limit`, or none, and yet not be the last.
          items: {$ref: "#/components/schemas/Job"}
        next: {type: [integer, "null"], description: The next page's `before`; null at the end.}
        waiting: {type: integer, description: "All the jobs that wait, of `user` if given."}
        running: {type: integer, description: Likewise those that run.}
        as_of: *as_of
    User:
      type: object
      required: [name, caps]
      properties:
        name: {type: [string, "null"]}
        slots: {type: integer, description: "Held now, rounded up."}
        slots_exact: {type: number}
        recent: {type: number, description: The mean of the slots held lately.}
        jobs: {type: integer, description: Those that wait or run.}
        output: {type: integer, description: Bytes kept on the head.}
        caps:
          type: object
          description: Those in force; null for none. `time` is the most seconds for a task.
          required: [slots, jobs, output, time]
          properties: {slots: *maybe, jobs: *maybe, output: *maybe, time: *maybe}
    JobDetails:
      $ref: "#/components/schemas/Job"
      required: [folder, script, staged, after, only_nodes, weights, requirements, resources,
                 excluded, after_any, after_failure, after_each, begin, held, exclusive, notify,
                 retries, most_running, timeout, cpu_time, grace, signal, halt, auto, no_rerun,
                 transfers, returns, output_file, error_file, ranks_per_node, step,
                 speculate, net, use, advice, time_limit, nodes, attempts, attempts_total]
      properties:
        folder: &hidden {type: [string, "null"], description: Null without http_show_commands.}
        script: *hidden
        staged: &paths {type: [array, "null"], items: {type: string}, description: Likewise.}
        transfers: *paths
        returns: *paths
        output_file: *hidden
        error_file: *hidden
        after: &jobs {type: array, items: {type: integer}}
        after_any: *jobs
        after_failure: *jobs
        after_each: *jobs
        begin: *maybe
        ranks_per_node: *maybe
        step: {type: boolean, description: It runs in the slots of another job.}
        exclusive: {type: boolean}
        notify:
          type: [object, "null"]
          required: ["on", mail, command]
          properties:
            "on": {type: array, items: {enum: [begin, end, fail]}}
            mail: *hidden
            command: *hidden
        held: {enum: [owner, administrator, null]}
        only_nodes: &texts {type: array, items: {type: string}}
        excluded: *texts
        weights: *texts
        requirements: *texts
        resources: *texts
        retries: {type: integer}
        most_running: *maybe
        timeout: *maybe
        cpu_time: *maybe
        grace: *maybe
        signal: {type: [string, "null"], description: Such as USR1@60.}
        halt: {type: [string, "null"], description: "Such as now,fail=1."}
        auto: {type: boolean}
        no_rerun: {type: boolean}
        speculate: {type: boolean}
        net: {type: boolean}
        use:
          $ref: "#/components/schemas/Usage"
          required: [mean_cores, most_cores, longest_seconds]
          properties: {mean_cores: *maybe, most_cores: *maybe, longest_seconds: *maybe}
        advice: *texts
        time_limit: {type: [number, "null"], description: "Seconds for a task, by its own word or a cap."}
        nodes:
          type: array
          items:
            type: object
            required: [name, slots, tasks, failed, seconds, samples]
            properties:
              name: {type: string}
              slots: {type: integer}
              tasks: {type: integer}
              failed: {type: integer}
              seconds: {type: number}
              samples:
                type: array
                items:
                  type: array
                  description: Time, weight, foreign threads and slots used; holds until the next.
                  minItems: 4
                  items: *maybe
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        attempts_total: {type: integer, description: Those between `from` and `to`.}
        spread: {$ref: "#/components/schemas/Spreads"}
        passed_over: {type: array, description: "As `nodes`, those with other load that got no task."}
        farm_shares:
          type: [array, "null"]
          items: {type: object, required: [name, tasks, task_seconds]}
        arguments: *paths
    SlurmJobDetails:
      $ref: "#/components/schemas/Job"
      required: [source, as_of, partition, folder, time_limit, gpus, node_count, advice, nodes,
                 attempts, attempts_total, spread]
      properties:
        folder: *hidden
        gpus: {type: [integer, "null"], description: That a task asked for.}
        attempts: {type: array, items: {$ref: "#/components/schemas/SlurmAttempt"}}
        spread: {$ref: "#/components/schemas/Spreads"}
    SlurmAttempt:
      type: object
      description: Its keys are those of an Attempt, but for the last two.
      required: [job, task, name, user, node, state, start, seconds, outcome, detail, why, slots,
                 cpu_seconds, peak_memory, nodes, node_list]
      properties:
        state: {enum: [running, succeeded, failed, requeued, cancelled, unknown]}
        nodes: {type: array, items: {type: string}}
        node_list: {type: string, description: The same as Slurm writes it.}
    Spreads:
      type: object
      description: Over all the attempts that gave a task its result by running to their end.
      required: [seconds, cores, memory, gpu]
      additionalProperties:
        type: [object, "null"]
        required: [count, least, mean, most, bins]
        properties:
          bins:
            type: array
            description: Counts, in equal parts of the way from 0 to `most`.
            items: {type: integer}
    Attempt:
      type: object
      required: [job, task, name, user, node, state, start, seconds, outcome, detail, why,
                 cpu_seconds, peak_memory, read_bytes, written_bytes, wait_seconds, measured_by,
                 cut_short, slots, expected_memory, curve, curve_omitted]
      properties:
        job: {type: integer}
        task: {type: integer}
        name: {type: string, description: Of the job.}
        user: {type: string}
        node: {type: string}
        state: {enum: [running, succeeded, failed, retried, requeued, cancelled, aborted]}
        arguments: {type: [array, "null"], items: {type: string}, description: "In job_attempts: its task's, hidden as a command is."}
        arguments_cut: {type: boolean}
        rank: {type: integer, description: Of an MPI rank that has ended.}
        start: {type: number}
        seconds: {type: number}
        outcome: {type: [string, "null"]}
        why: {type: string, description: Why it went to that node.}
        detail: {type: [string, "null"], description: "The amounts, if it ran short of memory, or the cause, if it moved."}
        cpu_seconds: *maybe
        peak_memory: *maybe
        read_bytes: *maybe
        written_bytes: *maybe
        wait_seconds: {type: [number, "null"], description: "For a CPU, summed over its threads."}
        gpu_seconds: {type: [number, "null"], description: "That it kept GPUs busy, summed."}
        peak_gpu_memory: *maybe
        measured_by: {enum: [cgroup, sampling, null]}
        cut_short: {type: boolean, description: "It was lost, and its use is as last reported."}
        slots: {type: number, description: "The share that it holds, or held at its end."}
        expected_memory: *maybe
        curve:
          type: [object, "null"]
          required: [step, cpu, memory]
          properties:
            step: {type: number, description: Seconds that each point covers.}
            cpu: {type: array, items: {type: number, description: Cores on average.}}
            memory: {type: array, items: {type: number, description: Bytes at most.}}
        curve_omitted: {type: boolean, description: It has a curve; ask for its job and task.}
    Task:
      $ref: "#/components/schemas/Attempt"
      required: [pid, cpus, command, cpu, memory, starved, paused]
      properties:
        pid: *maybe
        cpus: {type: integer, description: The slots that it asked for.}
        command: *hidden
        cpu: {type: [number, "null"], description: Cores since the report before.}
        memory: *maybe
        gpu: {type: [number, "null"], description: GPUs that it keeps busy.}
        gpu_memory: *maybe
        starved: {type: boolean}
        paused: {type: boolean}
    Usage:
      type: object
      description: docs/measures.md explains the figures.
      required: [attempts, failed, unmeasured, slot_seconds, cpu_seconds, efficiency, wait_seconds,
                 peak_memory, read_bytes, written_bytes]
      properties:
        attempts: {type: integer}
        failed: {type: integer}
        unmeasured: {type: integer}
        slot_seconds: {type: number}
        cpu_seconds: *maybe
        efficiency: *maybe
        wait_seconds: *maybe
        peak_memory: *maybe
        read_bytes: *maybe
        written_bytes: *maybe
        gpu_seconds: *maybe
        gpu_efficiency: *maybe
        peak_gpu_memory: *maybe
    UsageRow:
      $ref: "#/components/schemas/Usage"
      required: [jobs]
      properties:
        user: {type: string, description: "Only in a report by that, as are the next two."}
        name: {type: string}
        node: {type: string}
        jobs: {type: integer}
    UsageReport:
      type: object
      required: [since, until, by, rows, total]
      properties:
        since: *maybe
        until: *maybe
        by: {type: array, items: {enum: [user, name, node]}}
        rows:
          type: array
          description: The most slot time first.
          items: {$ref: "#/components/schemas/UsageRow"}
        total: {$ref: "#/components/schemas/UsageRow"}
        wasteful:
          type: array
          items:
            $ref: "#/components/schemas/Usage"
            required: [job, name, user, idle_seconds]
    Running:
      type: object
      required: [node, job, name, user, tasks]
      properties:
        node: {type: string}
        job: {type: integer}
        name: {type: string}
        user: {type: string}
        tasks: {type: integer}
