import type { Answers, Question, Response } from '../../index.js';
import type { Screen, Span } from '../screen.js';
import { exactText } from '../terminal-text.js';
import type { ReadLine } from './read-line.js';

/** Asks an agent's questions one by one. Ctrl-D declines them all. */
export async function askQuestions(questions: Question[], screen: Screen, read: ReadLine): Promise<Response> {
  const answers: Answers = {};
  for (const question of questions) {
    screen.note('');
    showQuestion(question, (...line) => screen.note(...line));
    let answer: Answers[string] | undefined;
    for (let line: string | undefined; answer === undefined; ) {
      line = await read(promptFor(question), line);
      if (line === undefined) return { type: 'deny', reason: 'The user chose not to answer.' };
      answer = parseAnswer(question, line);
    }
    answers[question.id] = answer;
  }
  return { type: 'answer', answers };
}

/** Prints a question and its numbered options. */
export function showQuestion({ text, options = [], optional }: Question, print: (...line: Span) => void): void {
  print(exactText(optional ? `${text} (optional)` : text), 'bold');
  options.forEach(({ label, description }, index) => {
    print(exactText(`  ${index + 1}. ${label}${description ? `: ${description}` : ''}`));
  });
}

function promptFor({ options = [], multiple, freeText, optional }: Question): string {
  const skip = optional ? ' (Enter skips it)' : '';
  if (options.length === 0) return `Answer${skip}: `;
  return `${multiple ? 'Numbers with commas' : 'A number'}${freeText ? ', or your own answer' : ''}${skip}: `;
}

/** The chosen labels, or else the line itself where that is allowed. `undefined` means to ask again. */
export function parseAnswer(
  { options = [], multiple, freeText, optional }: Question,
  line: string,
): Answers[string] | undefined {
  if (optional && line === '') return line;
  const labels = line
    .split(/[\s,]+/)
    .map((word) => (/^\d+$/.test(word) ? options[Number(word) - 1]?.label : undefined));
  if (!labels.every((label) => label !== undefined)) return freeText && line !== '' ? line : undefined;
  if (multiple) return [...new Set(labels)];
  return labels.length === 1 ? labels[0] : undefined;
}
