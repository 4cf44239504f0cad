import { type Redact, redactor } from '../../../adapters/shared/redact.js';
import { ReinsError } from '../../../machines/contract/index.js';

/** Every credential that a session's agent has been given, which nothing that the session publishes may show. */
export class Secrets {
  readonly all: string[] = [];
  readonly redact: Redact = (value) => this.#redact(value);
  #redact: Redact = (value) => value;

  add(credentials: readonly string[]): void {
    this.all.push(...credentials.filter((secret) => !this.all.includes(secret)));
    this.#redact = redactor(this.all);
  }

  /** Makes an error of whatever an adapter threw. One that it did not classify may have had any effect. */
  failure(cause: unknown, doing: string): ReinsError {
    const error = ReinsError.wrap(cause, 'protocol', doing, { uncertain: true });
    const message = this.redact(error.message);
    return message === error.message ? error : ReinsError.fromJSON({ ...error.toJSON(), message });
  }
}
