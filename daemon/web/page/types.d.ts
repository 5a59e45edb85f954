// The parts of the API's replies that the page reads. /api/openapi.json describes them in full.

type Comfort = [tooLow: number, low: number, high: number, tooHigh: number];
type Place = { x: number; y: number };
type Period = { days: string[]; from: string; to: string; comfort: Comfort };
type Week = { comfort: Comfort; schedule: Period[] };
type Override = { type: string; until: string; value?: number; on?: boolean; by_k?: number; limit_w?: number };
type WayOut = { label: string; topic: string; payload: unknown };
type Question = { agent: string; problem: string; from?: string; ways_out: WayOut[] };
type Alarm = { agent: string; name: string; text: string; acknowledged: boolean };
type Load = { power_w: number; limit_w: number };

interface PeakStanding {
  billed_w: number;
  charge: number;
  step_up_to_w?: number;
  next_charge?: number;
  window_min: number;
  target_w?: number;
}

interface OverloadReport extends Load {
  at: string;
  until?: string;
  circuit?: string;
  estimated?: boolean;
  yielded_w: Record<string, number>;
}

interface Status {
  satisfaction: number;
  power_w: number;
  action: string;
  reason: string;
  level?: number;
  unit?: string;
  week?: Week;
  position?: Place;
  overrides?: Override[];
  supply?: {
    limit_w: number;
    base_w?: number;
    overloads: number;
    circuits?: Record<string, Load>;
    last_overload?: OverloadReport;
    peak?: PeakStanding;
  };
}

interface Agent {
  id: string;
  online: boolean;
  kind: string;
  services: string[];
  invites_orders: boolean;
  controls?: string[];
  status: Status | null;
  device: { online?: boolean; power_w?: number } | null;
  place: Place | null;
}

interface Snapshot {
  version: string;
  now: string;
  timezone: string;
  currency: string;
  grid: Agent;
  agents: Agent[];
  parts: Agent[];
  dry_run: boolean;
  alarms: Alarm[];
  acknowledged: { agent: string; name: string }[];
  questions: Question[];
  tariff: { import: number; estimated?: boolean } | null;
  weather: { temperature_c: number } | null;
  credits: { text: string; url?: string }[];
  discovered: { name: string; purpose: string; dialect: string; topic: string; readings: string }[];
  buttons: string[];
}

interface Slot {
  start: string;
  end: string;
  import: number;
  export: number;
  estimated?: boolean;
  temperature_c?: number;
  irradiance_w_m2?: number;
}

type AgentPlan = { power_w: number[]; level?: number[]; unit?: string; comfort?: Comfort[] };

interface Plan {
  made: string;
  slots: Slot[];
  limit_w: number[];
  base_w: number[];
  grid_w: number[];
  cost: number;
  agents: Record<string, AgentPlan>;
}

interface Order {
  number: number;
  service: string;
  finish_by?: string;
  energy_kwh?: number;
  repeat?: { days: string[]; finish_by: string };
  details?: Record<string, unknown>;
  status: string;
  updated: string;
  occurrence_of?: number;
  agent?: string;
  bids?: { agent: string; cost: number }[];
  reason?: string;
}

type Step = { from: string; to: string; type: string; text: string };

interface Negotiation {
  id: number;
  mechanism: string;
  number: number;
  started: string;
  routine: boolean;
  steps: Step[];
  changes: { agent: string; power_w: number }[];
  omitted: number;
}

type CostBasis = "known" | "estimated" | "partial" | "unknown";
type Energy = {
  start: string;
  agent: string;
  drawn_kwh: number;
  supplied_kwh: number;
  cost: number;
  cost_basis: CostBasis;
};
type Level = { at: string; measured: number; predicted: number | null };
type Overload = { at: string; count: number; limit_w: number };

/** What every view is given. */
interface Live {
  house: Snapshot;
  /** The daemon's time. */
  now: string;
  plan: Plan | null;
  trail: (Load & { at: string; overload?: OverloadReport })[];
  orders: Order[];
  negotiations: Negotiation[];
}

type IconNode = import("lucide").IconNode;
type Children = import("preact").ComponentChildren;
type FieldEvent = Event & { currentTarget: HTMLInputElement };
type FormEvent = Event & { currentTarget: HTMLFormElement };
