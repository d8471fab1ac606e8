// The answers of /api/v1, as docs/openapi.yaml describes them, and what every page is.

type Maybe = number | null;
type Query = Record<string, string | number | string[] | null | undefined>;
type Labels = Record<string, string>;
type Child = Node | string | number | null | undefined | false | Child[];

interface Page {
  element: HTMLElement;
  refresh(grid: Grid): Promise<void>;
  /** Then it is saved as a view of those charts, and else by its address. */
  isOfCharts?: boolean;
  /** The content of the file that it shows. */
  saved?(): object | undefined;
}

interface Sum {
  metric: string;
  sum: Maybe;
  mean: Maybe;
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
  slurm: boolean;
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
  labels: Labels;
  silence: Maybe;
  drains: boolean;
}

interface Rule {
  name: string;
  condition: string;
  firing: number;
  matches: boolean;
  default: boolean;
  drains: boolean;
}

interface Annotation {
  id: Maybe;
  kind: "alert" | "note" | "drain" | "silence";
  start: number;
  end: Maybe;
  name: string;
  cluster: string;
  hosts: string;
  host_regex?: string;
  metric: string;
  value: Maybe;
  text: string;
  user: string;
}

interface Annotations {
  annotations: Annotation[];
  total: number;
  dropped_before: Maybe;
}

interface HostFacts {
  name: string;
  cluster: string;
  ip: string;
  up: boolean;
  reported: number;
  location: string;
  tags: string;
  load?: number;
  cpus?: number;
}

interface StoredMetric {
  name: string;
  written: number;
}

interface StoredHost {
  name: string;
  cluster: string;
  metrics?: StoredMetric[];
}

interface SavedView {
  name: string;
  file: string;
  content: Record<string, unknown>;
}

interface SavedViews {
  views: SavedView[];
  problems: string[];
}

interface MetricFacts {
  name: string;
  units: string;
  title: string;
  description: string;
  group: string;
  type: string;
  slope: string;
  family: string;
  labels: Labels;
}

interface Metric extends MetricFacts {
  value: Maybe | string;
  rate: Maybe;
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
  metrics: Column[];
  selections?: { select: string; units: string; series: Selected[] }[];
}

interface Column {
  name: string;
  units: string;
  values: Maybe[];
  stale: number[];
  rates?: Maybe[];
  texts?: (string | null)[];
}

interface Selected {
  host: number;
  name: string | null;
  labels: Labels;
  value: Maybe;
  stale: boolean;
}

interface Series {
  label: string;
  cluster: string | null;
  host: string | null;
  metric: string;
  labels: Labels;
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
  uncounted?: boolean;
  unweighted_until?: number;
}

interface Found {
  hosts: { name: string; cluster: string; up: boolean }[];
  metrics: MetricFacts[];
  hosts_matched: number;
  metrics_matched: number;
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
