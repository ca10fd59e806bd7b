// What a report holds. `inspect --json` prints the same object. A number that is not finite is null.

/** Row by row, a character for each entry: `>` is `low`, `~` is `high`, and `!` is not finite. */
interface Grid {
  rows: number;
  columns: number;
  low: number;
  high: number;
  levels: string;
}

/** A gate has its units for rows. Both axes are in the data's order, and may end before the example does. */
interface HeatMap {
  path: string;
  row_port: number | null;
  column_port: number | null;
  /** Above 1 along frames: how many of the port's positions each stands for. Within words, a column of `!` follows each word. */
  row_hop: number;
  column_hop: number;
  /** The model has computed it along a reversed sequence. */
  reversed: boolean;
  /** Each entry is a mean, over a further axis or over many heads. */
  averaged: boolean;
  grid: Grid;
}

/** A port's value: tokens, or a curve for each column. A vector that is no forecast is one curve. Either may end early, and a missing number is null. */
interface Field {
  length: number;
  tokens?: string[];
  curves?: (number | null)[][];
  /** Of which `curves` may hold only the first. */
  curve_count?: number;
  /** In the outline of a long input, each point is the mean of so many positions. */
  step?: number;
  /** Curves for each level of quantiles. An outline has two: the least and the most of those positions. */
  levels?: (number | null)[][][];
}

/** What the frames of an output of `ctc` prefer. The blank is null. The lists may end before the frames do. */
interface Preferences {
  /** That the frames are of, and how many of its positions each stands for. */
  port: number;
  hop: number;
  length: number;
  preferred: (string | null)[];
  /** The probability of each of those. */
  chances: (number | null)[];
  /** The blank, the tokens of the text, and any others that are preferred: at most 64. */
  rows: (string | null)[];
  /** Their probabilities, with a column for each frame. */
  grid: Grid;
}

interface Answer {
  /** For each position of the output. */
  losses: (number | null)[] | null;
  /** Where the data has the outputs, and the model an input. */
  prediction?: Field;
  frames?: Preferences;
}

/** One output has its keys in the object itself. Several have theirs under their names. */
type ByOutput<Keys> = Partial<Keys> & { outputs?: Record<string, Keys> };

/** Each term's mean, where the loss has several or names its one. */
type Terms = { [term: `loss.${string}`]: number | null };

interface Example extends ByOutput<Answer>, Terms {
  number: number;
  /** Where it begins, if it is a passage of a longer sequence. */
  start: number | null;
  /** Of its rows, and then of a forecast's horizon. One that cannot be known is empty. */
  times?: string[];
  /** As `--group` names its sequence. */
  group?: string;
  /** That it came from, where the data is a folder. */
  file?: string;
  loss: number | null;
  /** Without them from the data, the outputs' ports hold the model's own. */
  has_output: boolean;
  ports: Field[];
  /** Missing once the report is full. */
  inside?: { gates: HeatMap[]; alignments: HeatMap[] };
}

/** For each unit, its share of the positions below 0.1 and above 0.9. */
interface Saturation {
  path: string;
  positions: number;
  shut: number[];
  open: number[];
}

/** Powers of ten, by distance from 0: the first decile, the median and the last decile. */
interface Decay {
  path: string;
  runs: number;
  low: (number | null)[];
  median: number[];
  high: (number | null)[];
  /** How many of the runs go so far back. */
  reached: number[];
  ending: "zero" | "overflow" | null;
  /** Distances are in frames of so many positions, or in the characters of one word. */
  hop?: number;
  within_words?: true;
}

interface Tensor {
  path: string;
  shape: number[];
  mean: number | null;
  deviation: number | null;
  least: number | null;
  most: number | null;
  not_finite: number;
  /** Shares of the entries, over the picture's range. */
  histogram: number[];
  /** An entry of the picture is the furthest from zero among so many rows and columns. */
  row_step: number;
  column_step: number;
  picture: Grid;
}

interface Rates {
  precision: number;
  recall: number;
  f1: number;
}

/** As `eval --json` gives them. Only tags of spans have the optional keys. */
interface ClassFigures extends Rates {
  average: "macro" | "span";
  macro_precision?: number;
  macro_recall?: number;
  macro_f1?: number;
  by_span?: (Rates & { type: string; support: number })[];
  by_class: (Rates & { class: string; support: number })[];
}

interface Classes extends ClassFigures {
  port: number;
  /** Of the 64 commonest classes. */
  names: string[];
  /** Counts, with a row for the data's class and a column for the model's. Any other classes share a last one of each. */
  confusion: number[][];
}

interface Port {
  name: string;
  kind: string;
  generated: boolean;
  /** In a forecast, it has the rows of the output. */
  holds_horizon: boolean;
  /** The first port that has the same positions, if it is a sequence. */
  axis: number | null;
  /** Of the data. */
  columns: string[];
  /** The port whose words it spells. `</s>` follows each. */
  within?: number;
  form?: "crf" | "ctc" | "quantiles";
  levels?: number[];
}

interface OutputTotals {
  accuracy: number | null;
  /** Of `ctc`: the edits from its text to the data's, over the data's tokens. */
  token_error_rate?: number | null;
}

interface Totals extends ByOutput<OutputTotals>, Terms {
  examples: number;
  passages: number;
  sampled: number;
  loss: number | null;
}

interface TrainingLog {
  /** Each curve has pairs of an update and a value. */
  curves: Record<string, [number, number | null][]>;
  best_update: number | null;
  /** Of the line that has the report's weights. */
  weights_update: number | null;
  /** False if its lines have no digests to compare with the weights. */
  is_checked: boolean;
}

interface ModelReport {
  model: string;
  parameters: number;
  /** The inputs, and then the outputs. */
  ports: Port[];
  input_count: number;
  /** An output is so many rows that follow those of the inputs. 0 unless it is a forecast. */
  horizon: number;
  /** The column that gives the examples' times. */
  time_name?: string;
  /** A passage's prediction goes on from the state that the one before it left. */
  carries_predictions: boolean;
  weights_file: string | null;
  data_file: string | null;
  has_gradients: boolean;
  totals: Totals;
  examples: Example[];
  /** Places in `examples`, the worst first. */
  worst: number[];
  /** For each output of labels that the data has. */
  classes: Classes[];
  gates: Saturation[];
  states: Decay[];
  weights: Tensor[];
  log?: TrainingLog;
}
