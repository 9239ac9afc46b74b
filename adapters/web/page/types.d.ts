// The global preact is the library in vendor/, which runs ahead of the page's own script.
type Child = import("preact").ComponentChildren;

// What the server sends, from the packages projections and timeline. Times are RFC 3339.

interface View {
  deployment: string;
  deployments: string[];
  pool: boolean;
  shadow: boolean;
  live: boolean;
  record: number;
  begin: string;
  end: string;
  since: string;
  until: string;
  now: string;
  latest: string;
  reading?: { records: number; of: number };
  points: Point[];
  bands: Band[];
  sets: MachineSet[];
  lanes: Lane[];
  machines: number;
  marks: Mark[];
  decisions: number;
  breaches: Breach[];
  breachCount: number;
  warnings?: string[];
}

interface Point { at: string; machines: number; serving: number; floor: number; ceiling: number }
interface MachineSet { name: string; order: number; about?: string }
interface Lane { machine: string; machines: number; skip: number; spans: Span[] }
interface Span { from: string; to: string; set: number; phase: string }
interface Band { name: string; check: boolean; waits: Wait[] }
interface Wait { from: string; to: string; code: string; tone: string; label: string; decision: string; text: string }
interface Mark { at: string; id: string; kind: string; machine?: string; text: string; action?: boolean }
interface Breach { kind: string; machine: string; at: string; count: number; limit: number; text: string }

interface Explanation {
  kind: string;
  name: string;
  at: string;
  summary: string;
  details?: string[];
  decision?: string;
  reason?: { stalled?: boolean; budget?: { old: number }; slots?: { updated: number; machines: number } };
  started?: string;
  chain: { at: string; decision?: string; text: string }[];
}

interface Overview {
  at: string;
  live: boolean;
  needs: Need[];
  rollouts: Rollout[];
  budgets: Budget[];
  requests: Loan[];
  frozen?: Note;
  closedGates?: Note[];
  holds?: Note[];
  held: number;
  disrupted: number;
  maxDisrupted?: number;
  warnings: string[];
}

interface Rollout {
  name: string;
  state: string;
  stage?: number;
  stages?: number;
  finished?: string;
  finish?: { earliest?: string; latest?: string; assumes?: string[]; summary: string };
  pool?: boolean;
  shadow?: boolean;
  inPlace?: boolean;
  driven?: boolean;
  done: number;
  wanted: number;
  serving: number;
  floor: number;
  excluded?: number;
  borrowed?: number;
  target: Version;
  wayBack?: Version;
  paused?: Note;
  halted?: boolean;
  rolledBack?: boolean;
  next?: string;
  wait?: string;
  reason?: string;
  label?: string;
}

interface Version { name: string; about?: string }
interface Note { name?: string; by?: string; note?: string; since: string; until?: string }
interface Need { kind: string; name: string; deployment?: string; since?: string; summary: string; details?: string[] }
interface Budget { name: string; members: number; limits: string; used: number; allowed: number; counts: string; down: number; downMachines?: string[] }
interface Loan { id: string; by: string; machines: string[]; state: string; note?: string; since: string; overdue?: boolean; waiting: { summary: string } | null }
interface Member { name: string; deployment: string; pool?: string; phase: string; labels: Record<string, string>; hold?: Note; excluded?: Note }

interface MachineMap {
  at: string;
  by: string;
  labels: string[];
  machines: number;
  groups: MapGroup[];
  omitted?: number;
  versions: (Version & { current: boolean; machines: number })[];
  warnings?: string[];
}

interface MapGroup { value: string; machines: number; current: number; busy: number; down: number; cells: Cell[] }
interface Cell { name: string; phase: string; version: number; held?: boolean }
interface Match { name: string; deployment: string; machine?: boolean; gone?: boolean }
interface Found { matches: Match[] | null; count: number; partial?: boolean; sought?: string }
interface Access { fleets: string[]; steer: boolean; locked?: boolean }

// What the page publishes, and what it is told of that.
interface OperatorEvent { kind: string; deployment?: string; machine?: string; stage?: number; set?: string; by?: string; note?: string; confirm?: boolean }
interface Objection { code: string; text: string }
interface Receipt { status: number; rejected?: Objection[]; skipped?: Objection[]; error?: string }

// What an exported page holds.
interface Archive { overview: Overview; maps: MachineMap[]; names: Match[]; views: View[]; why: Record<string, Explanation> }

// All that a link says. An empty or missing value means the default.
type Place = Partial<Record<
  "view" | "fleet" | "deployment" | "since" | "until" | "match" | "skip" | "take" | "by" | "group" | "at" | "decision" | "breach" | "machine" | "about",
  string
>>;

// A server, or the data in an exported page.
interface Source {
  // A file has only what was exported: it cannot open a shared lane, or explain any moment.
  file: boolean;
  explains(name: string): boolean;
  access(signal: AbortSignal): Promise<Access>;
  overview(place: Place, at: string, signal: AbortSignal): Promise<Overview>;
  map(place: Place, at: string, signal: AbortSignal): Promise<MachineMap>;
  view(place: Place, signal: AbortSignal): Promise<View>;
  why(place: Place, name: string, at: string, signal: AbortSignal): Promise<Explanation>;
  member(place: Place, name: string, signal: AbortSignal): Promise<Member | null>;
  search(place: Place, text: string, signal: AbortSignal): Promise<Found>;
}
