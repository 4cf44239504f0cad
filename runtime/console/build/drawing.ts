/** A rectangle, in pixels from the corner of its drawing. */
export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A state in its place. */
export interface DrawnState extends Box {
  id: string;
  key: string;
  shape: 'plain' | 'parent' | 'final';
  /** Whether it is one of several that are active side by side. */
  isRegion: boolean;
  description?: string;
}

/** All the transitions from one state to another, or with no `source` the arrow to an initial state. */
export interface Arrow {
  source?: string;
  target: string;
  points: { x: number; y: number }[];
  label?: Box & { lines: string[] };
}

/** A statechart that is laid out. Its states are listed parents first. */
export interface Drawing {
  id: string;
  width: number;
  height: number;
  states: DrawnState[];
  arrows: Arrow[];
}
