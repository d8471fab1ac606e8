// The answers of /api/v1, as docs/openapi.yaml describes them, and what every page is.

type Maybe = number | null;
type Query = Record<string, string | number | string[] | null | undefined>;
type Child = Node | string | number | null | undefined | false | Child[];

interface Page {
  element: HTMLElement;
  refresh(grid: Grid): Promise<void>;
}

interface Sum {
  metric: string;
  sum: Maybe;
  hosts: number;
  units: string;
}

interface Member {
  name: string;
  kind: "cluster" | "grid";
  url: string;
  hosts_up: number;
  hosts_down: number;
  sums: Sum[];
}

interface Grid {
  name: string;
  version: string;
  time: number;
  hosts_up: number;
  hosts_down: number;
  alerts: number;
  members: Member[];
  problems: string[];
  dispatcher: boolean;
  show_commands: boolean;
}

interface Alert {
  name: string;
  condition: string;
  cluster: string;
  host: string;
  metric: string | null;
  value: Maybe;
  since: number;
}

interface HostFacts {
  name: string;
  cluster: string;
  ip: string;
  up: boolean;
  reported: number;
  location: string;
  tags: string;
}

interface MetricFacts {
  name: string;
  units: string;
  title: string;
  description: string;
  group: string;
  type: string;
  slope: string;
}

interface Metric extends MetricFacts {
  value: Maybe | string;
  age: number;
  stale: boolean;
}

interface Host extends HostFacts {
  metrics: Metric[];
}

interface Values {
  clusters: string[];
  hosts: string[];
  cluster: number[];
  up: boolean[];
  metrics: { name: string; units: string; values: Maybe[] }[];
}

interface Series {
  label: string;
  cluster: string | null;
  host: string | null;
  metric: string;
  units: string;
  stacked: boolean;
  values: Maybe[];
}

interface ChartData {
  start: number;
  end: number;
  step: number;
  times: number[];
  series: Series[];
  matched: number;
}

interface Found {
  hosts: { name: string; cluster: string; up: boolean }[];
  metrics: MetricFacts[];
}

interface Reading {
  cluster: string;
  from: string;
  to: string;
  age: number;
  measure: string;
  value: Maybe;
  units: string;
}

interface WorkerNode {
  name: string;
  state: string;
  reason: string;
  slots: number;
  used: number;
  used_exact: number;
  weight: number;
  cores: Maybe;
  foreign: Maybe;
  metrics: string;
}

interface Running {
  node: string;
  job: number;
  name: string;
  user: string;
  tasks: number;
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
  submitted: number;
  started: Maybe;
  ended: Maybe;
  tasks: number;
  waiting: number;
  running: number;
  succeeded: number;
  failed: number;
  retried: number;
  requeued: number;
  task_seconds: Maybe;
  seconds_left: Maybe;
}

/** Some jobs, and how many wait and run in all. */
interface JobPage {
  jobs: Job[];
  waiting: number;
  running: number;
}

interface JobNode {
  name: string;
  slots: number;
  tasks: number;
  failed: number;
  seconds: number;
  samples: [time: number, weight: number, foreign: Maybe, used: number][];
}

interface Attempt {
  job: number;
  task: number;
  name: string;
  user: string;
  node: string;
  state: "running" | "succeeded" | "failed" | "retried" | "requeued";
  start: number;
  seconds: number;
  outcome: string | null;
  detail: string | null;
  cpu_seconds: Maybe;
  peak_memory: Maybe;
  why: string;
}

interface JobDetails extends Job {
  nodes: JobNode[];
  attempts: Attempt[];
  attempts_total: number;
}

interface TaskOutput {
  output: string;
  errors: string;
  truncated: boolean;
}
