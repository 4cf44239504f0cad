import {
  type Amount,
  type ApprovalAsk,
  type Auth,
  type BudgetRaise,
  ReinsError,
} from '../../../machines/contract/index.js';

const NOT_BILLED = 'the dollars are what the API would have charged.';

/** What a figure in dollars means under a credential, as a sentence to append. */
export function planNote(auth: Auth): string {
  if (auth === 'inherit') return ` If the agent is on a plan login, ${NOT_BILLED}`;
  return auth === 'subscription' || 'oauthToken' in auth ? ` The agent is on a plan login, so ${NOT_BILLED}` : '';
}

/** The error of a turn that a budget has stopped, or kept from starting. */
export function budgetExceeded(raise: BudgetRaise, auth: Auth, wasDenied: boolean): ReinsError {
  const remedy = raise.id === undefined ? 'Give the work a larger budget to go on.' : 'Raise it to go on.';
  const next = wasDenied ? 'The request to raise it was denied.' : remedy;
  return new ReinsError('budget_exceeded', `${standing(raise, auth)} ${next}`);
}

/** The request to raise a budget. */
export function raiseAsk(budget: BudgetRaise, auth: Auth): ApprovalAsk & { title: string; body: string } {
  const text = { title: `Raise ${nameOf(budget)} to ${format(budget.raiseTo)}?`, body: standing(budget, auth) };
  return { kind: 'approval', tool: 'budget', input: text, action: { type: 'tool' }, budget, ...text };
}

/** The error for dollars that cannot be counted. `model` is empty if the agent does not say which it uses. */
export function noPrice(model: string): ReinsError {
  const cause = model
    ? `The model ${JSON.stringify(model)} has no known price. Give its full name in "model", add it to "prices"`
    : 'The agent does not say which model it uses, so that has no price. Set "model"';
  return new ReinsError('invalid_options', `${cause}, or use a budget in tokens. The prompt was not sent.`);
}

/** The error of a turn that is stopped because another model than its own, which has no price, has made a step. */
export function noPriceForStep(model: string): ReinsError {
  const cause = `The turn was stopped, since a sub-agent or another of its steps used the model ${JSON.stringify(model.slice(0, 200))}, which has no known price.`;
  return new ReinsError('invalid_options', `${cause} Add it to "prices", or use a budget in tokens.`);
}

/** The error for an id that has never been given a limit. */
export function noLimit(id: string | undefined): ReinsError {
  return new ReinsError('invalid_options', `There is no budget "${id}" yet. Give it "usd" or "tokens".`);
}

function standing(raise: BudgetRaise, auth: Auth): string {
  const { limit, spent, raiseTo } = raise;
  const inSpentUnits = ({ usd, tokens }: Amount): string =>
    format({ usd: raiseTo.usd && usd, tokens: raiseTo.tokens && tokens });
  const note = raiseTo.usd === undefined ? '' : planNote(auth);
  return `${nameOf(raise).replace(/^t/, 'T')} is spent: ${inSpentUnits(spent)} of ${inSpentUnits(limit)}.${note}`;
}

function nameOf({ id, scope }: BudgetRaise): string {
  return id === undefined ? `the ${scope}'s budget` : `the budget "${id}"`;
}

function format({ usd, tokens }: Amount): string {
  const dollars = usd?.toLocaleString('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });
  return [dollars, tokens && `${tokens.toLocaleString('en-US')} tokens`].filter(Boolean).join(' and ');
}
