import type { Request } from '../../index.js';
import type { Span } from '../screen.js';
import { exactText } from '../terminal-text.js';
import { showApproval } from './ask-approval.js';
import { showQuestion } from './ask-questions.js';

/** Prints all of what a request asks. */
export function showRequest(request: Request, print: (...line: Span) => void): void {
  showTitle(request, print);
  if (request.kind === 'question') for (const question of request.questions) showQuestion(question, print);
  else if (request.title === undefined) showApproval(request, print);
}

/** Prints the title and the body of a program's question. An agent's request has neither. */
export function showTitle({ title, body }: Request, print: (...line: Span) => void): void {
  if (title === undefined) return;
  // Either may quote an agent, whose lines must not pass for ours.
  print(exactText(title).replaceAll('\n', ' '), 'bold');
  for (const line of body ? exactText(body).replace(/\n$/, '').split('\n') : []) print(`│ ${line}`);
}
