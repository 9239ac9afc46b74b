// What the server sends: timeline.View and projections.Explanation. Times are RFC 3339.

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
interface Mark { at: string; id: string; kind: string; machine?: string; text: string }
interface Breach { kind: string; machine: string; at: string; count: number; limit: number; text: string }

interface Explanation {
  kind: string;
  name: string;
  at: string;
  summary: string;
  details?: string[];
  decision?: string;
  chain: { at: string; decision?: string; text: string }[];
}

// What an exported page holds.
interface Archive { views: View[]; why: Record<string, Explanation> }

// All that a link says. An empty or missing value means the default.
type Place = Partial<Record<
  "fleet" | "deployment" | "since" | "until" | "match" | "skip" | "take" | "at" | "decision" | "breach" | "machine",
  string
>>;

// Moves to another place, which differs from the present one by change.
type Go = (change: Place) => void;

// A server, or the data in an exported page.
interface Source {
  // A file has only what was exported: it cannot open a shared lane, or explain any moment.
  file: boolean;
  fleets(): Promise<string[]>;
  view(place: Place, signal: AbortSignal): Promise<View>;
  why(place: Place, name: string, at?: string): Promise<Explanation>;
}
