import type { Attributes, Context, Histogram, Span, SpanOptions } from '@opentelemetry/api';
import { SpanStatusCode, trace } from '@opentelemetry/api';
import { SCOPE } from './instruments.js';

/** A span whose times are those of two events. Its duration as a metric leaves out any time that the computer slept. */
export class Operation {
  readonly span: Span;
  /** The context of its children. */
  readonly context: Context;
  /** The attributes that have few values, so that a metric can carry them too. */
  readonly labels: Attributes;
  readonly monotonic: () => number;
  readonly #began: number;

  constructor(
    name: string,
    parent: Context,
    at: number,
    labels: Attributes,
    { monotonic, ...options }: SpanOptions & Pick<Operation, 'monotonic'>,
  ) {
    const attributes = { ...labels, ...options.attributes };
    // The API takes a small number for an offset from the start of the process, and a date for what it is.
    this.span = trace.getTracer(SCOPE).startSpan(name, { ...options, attributes, startTime: new Date(at) }, parent);
    this.context = trace.setSpan(parent, this.span);
    this.labels = labels;
    this.monotonic = monotonic;
    this.#began = monotonic();
  }

  /** A failure is given by its type alone, since an error's text may quote a prompt or a file. */
  end(at: number, errorType?: string, duration?: Histogram, more: Attributes = {}): void {
    const result = { ...more, ...(errorType && { 'error.type': errorType }) };
    this.span.setAttributes(result);
    if (errorType) this.span.setStatus({ code: SpanStatusCode.ERROR });
    this.span.end(new Date(at));
    duration?.record(Math.max(0, this.monotonic() - this.#began) / 1000, { ...this.labels, ...result }, this.context);
  }
}
