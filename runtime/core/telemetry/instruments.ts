import { type Histogram, type MeterProvider, metrics, type UpDownCounter } from '@opentelemetry/api';

/** The name of the tracer and of the meter. */
export const SCOPE = 'agent-reins';

/** What Reins measures. */
interface Instruments {
  turnDuration: Histogram;
  toolDuration: Histogram;
  tokens: Histogram;
  awake: UpDownCounter;
}

const made = new WeakMap<MeterProvider, Instruments>();

/** The instruments of the provider that is registered now. Unlike a tracer, a meter does not follow a later registration. */
export function instruments(): Instruments {
  const provider = metrics.getMeterProvider();
  const known = made.get(provider) ?? make(provider);
  made.set(provider, known);
  return known;
}

function make(provider: MeterProvider): Instruments {
  const meter = provider.getMeter(SCOPE);
  const histogram = (name: string, unit: string, description: string, explicitBucketBoundaries: number[]): Histogram =>
    meter.createHistogram(name, { unit, description, advice: { explicitBucketBoundaries } });
  return {
    // Two buckets more than the conventions advise, since a coding turn may take half an hour.
    turnDuration: histogram('gen_ai.invoke_agent.duration', 's', 'How long a turn took.', series(0.1, 2, 15)),
    toolDuration: histogram('gen_ai.execute_tool.duration', 's', 'How long a tool call took.', series(0.01, 2, 14)),
    tokens: histogram('gen_ai.client.token.usage', '{token}', 'The tokens that a turn used.', series(1, 4, 14)),
    awake: meter.createUpDownCounter('reins.sessions.awake', {
      unit: '{session}',
      description: 'Sessions whose agent runs.',
    }),
  };
}

function series(first: number, factor: number, length: number): number[] {
  return Array.from({ length }, (_, index) => first * factor ** index);
}
