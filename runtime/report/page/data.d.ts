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
}

interface Example {
  number: number;
  /** Where it begins, if it is a passage of a longer sequence. */
  start: number | null;
  /** Of its rows, and then of a forecast's horizon. One that cannot be known is empty. */
  times?: string[];
  /** As `--group` names its sequence. */
  group?: string;
  loss: number | null;
  /** Without one from the data, the last port holds the model's own. */
  has_output: boolean;
  ports: Field[];
  /** For each position of the output. */
  losses: (number | null)[] | null;
  /** Where the data has the output, and the model an input. */
  prediction?: Field;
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
  /** The output is the last. */
  ports: Port[];
  /** The output is so many rows that follow those of the inputs. 0 unless it is a forecast. */
  horizon: number;
  /** The column that gives the examples' times. */
  time_name?: string;
  /** A passage's prediction goes on from the state that the one before it left. */
  carries_predictions: boolean;
  weights_file: string | null;
  data_file: string | null;
  has_gradients: boolean;
  totals: { examples: number; passages: number; sampled: number; loss: number | null; accuracy: number | null };
  examples: Example[];
  /** Places in `examples`, the worst first. */
  worst: number[];
  gates: Saturation[];
  states: Decay[];
  weights: Tensor[];
  log?: TrainingLog;
}
