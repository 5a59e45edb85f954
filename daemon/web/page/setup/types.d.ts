// What the guide and the settings exchange with the daemon, and what their forms are made of.

/** A table of the configuration, with the file's own keys. A secret reads as `true`. */
type Table = Record<string, any>;
type Edit = { key: string[]; value: unknown };

interface Setup {
  revision: string;
  first_run: boolean;
  needs_password: boolean;
  writable: boolean;
  warnings: { text: string }[];
  config: Table;
  address: string | null;
}

interface NationalTariff {
  name: string;
  currency: string;
  checked: string;
  until: Record<string, string>;
  peak_scheme: string | null;
  asks: { key: string; optional: boolean; zone: string | null }[];
}

type Catalogue = { tariffs: NationalTariff[]; profiles: string[] };

interface FoundDevice {
  name: string;
  use: string;
  roles: string[];
  area: string | null;
  connection: string | null;
  device: Table;
  state: {
    online?: boolean;
    plugged_in?: boolean;
    on?: boolean;
    power_w?: number;
    temperature_c?: number;
    charge_percent?: number;
  };
  used_by: string | null;
  proposal: { kind: string; sensor: string | null; meter: string | null } | null;
}

type Findings = { devices: FoundDevice[]; fruitless: { connection: string; error: string }[] };

/** What a form may draw on, besides the configuration. */
type Known = { setup: Setup; catalogue: Catalogue; found: FoundDevice[] };

/** What every section of the guide and the settings is given. */
interface SectionProps {
  setup: Setup;
  catalogue: Catalogue;
  /** The section's own address, and the parts that follow it. */
  base: string;
  rest: string[];
  /** The label of the button that ends the section, and what then happens. */
  onward: { label: string; go: () => void };
}

/** How one kind of answer is typed, and how it becomes a value of the configuration. */
interface Answer {
  show(value: any): string;
  /** Throws an error that says, in the owner's words, what is wrong. */
  read(text: string): any;
  options?: { text: string; label: string; group?: string }[];
  input?: Record<string, unknown>;
  unit?: string;
  isSecret?: boolean;
}

interface Asking {
  /** The id of its label, after `setup-`; by default its name. A text with `-hint` after that id is its hint. */
  label?: string;
  args?: Record<string, string>;
  hint?: string;
  /** What the configuration says now. */
  value?: any;
  /** What is proposed where it says nothing. */
  usual?: any;
  optional?: boolean;
  /** Says what is wrong with a value, if anything. */
  check?: (value: any) => string | false | undefined;
}

/** A field, a row of fields, a list of rows, or a remark. */
type Item = {
  name: string;
  key: string[];
  isMore: boolean;
  isDetail: boolean;
  label: string;
  hint?: string;
  problem?: string;
} & (
  | { is: "field"; answer: Answer; text: string; optional: boolean }
  | { is: "rows"; rows: { id: number; items: Item[] }[]; least: number }
  | { is: "note" }
);

/** Asks its questions, and changes `ask.table`, a copy of the configuration, to suit the answers. */
type Interview = (ask: import("./questions.js").Questions) => void;
