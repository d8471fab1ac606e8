// The answers of /api/v1 that are about jobs, as docs/openapi.yaml describes them.

type Source = "vagus" | "slurm";

interface Running {
  node: string;
  job: number;
  name: string;
  user: string;
  tasks: number;
  source?: "slurm";
}

interface Job {
  id: number;
  name: string;
  user: string;
  command: string | null;
  kind: string;
  state: string;
  reason: string;
  policy: string;
  cpus: number;
  memory: number;
  submitted: number;
  started: Maybe;
  ended: Maybe;
  tasks: number;
  waiting: number;
  running: number;
  succeeded: number;
  failed: number;
  cancelled: number;
  retried: number;
  requeued: number;
  cpu_seconds: Maybe;
  peak_memory: Maybe;
  task_seconds: Maybe;
  seconds_left: Maybe;
  source?: "slurm";
  partition?: string;
  as_of?: Maybe;
}

/** Some jobs, and how many wait and run in all. */
interface JobPage {
  jobs: Job[];
  waiting: number;
  running: number;
  next?: Maybe;
  as_of?: Maybe;
}

interface Share {
  name: string;
  tasks: number;
  failed?: number;
  task_seconds?: Maybe;
}

interface JobNode extends Share {
  slots: number;
  seconds: number;
  samples: [time: number, weight: number, foreign: Maybe, used: number][];
}

interface Attempt {
  job: number;
  task: number;
  rank?: number;
  node: string;
  nodes?: string[];
  node_list?: string;
  state: "running" | "succeeded" | "failed" | "retried" | "requeued" | "cancelled" | "aborted" |
    "unknown";
  start: number;
  seconds: number;
  outcome: string | null;
  detail: string | null;
  cpu_seconds: Maybe;
  peak_memory: Maybe;
  gpu_seconds?: Maybe;
  peak_gpu_memory?: Maybe;
  curve?: { step: number; cpu: number[]; memory: number[] } | null;
  arguments?: string[] | null;
  arguments_cut?: boolean;
  why: string;
}

interface AttemptPage {
  attempts: Attempt[];
  total: number;
  counts: Record<string, number>;
}

interface Spread {
  count: number;
  least: number;
  mean: number;
  most: number;
  bins: number[];
}

interface JobDetails extends Job {
  nodes: JobNode[];
  passed_over?: JobNode[];
  farm_shares?: Share[] | null;
  attempts: Attempt[];
  attempts_total: number;
  spread: Record<"seconds" | "cores" | "memory" | "gpu", Spread | null>;
  advice: string[];
  time_limit: Maybe;
  resources?: string[];
  gpus?: Maybe;
  auto?: boolean;
  arguments?: string[] | null;
}

interface TaskOutput {
  output: string;
  errors: string;
  errors_end?: string;
  truncated: boolean;
}

interface Stay {
  job: number;
  name: string;
  user: string;
  attempts: number;
  spans: [start: number, end: number][];
  source?: Source;
}

interface StayList {
  stays: Stay[];
  omitted: number;
}

interface UsageRow {
  user?: string;
  name?: string;
  node?: string;
  jobs: number;
  attempts: number;
  failed: number;
  unmeasured: number;
  slot_seconds: number;
  cpu_seconds: Maybe;
  efficiency: Maybe;
  peak_memory: Maybe;
  gpu_seconds?: Maybe;
  gpu_efficiency?: Maybe;
}

interface UsageReport {
  rows: UsageRow[];
  total: UsageRow;
  wasteful: (UsageRow & { job: number; name: string; idle_seconds: number })[];
}
