import { Fragment, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Question, Response } from '../../../index.js';
import { Exact } from '../parts/exact.js';
import { Form } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';

/** The form for a request's questions. Each needs an answer, unless it is optional. */
export function Questions({ questions, respond }: { questions: Question[]; respond(response: Response): void }): VNode {
  const [missing, setMissing] = useState<string[]>([]);
  const send = (_: unknown, form: HTMLFormElement): void => {
    const data = new FormData(form);
    const answers = questions.flatMap(({ id, multiple }, index) => {
      const given = [...data.getAll(`chosen${index}`), String(data.get(`typed${index}`) ?? '').trim()].filter(Boolean);
      return given.length > 0 ? [[id, multiple ? given : given.at(-1)]] : [];
    });
    const open = questions
      .flatMap(({ id, optional }) => (optional ? [] : [id]))
      .filter((id) => !answers.some(([answered]) => answered === id));
    setMissing(open);
    if (open.length === 0) respond({ type: 'answer', answers: Object.fromEntries(answers) });
  };
  return (
    <Form class="stack" onSend={send}>
      {questions.map((question, index) => (
        <Fragment key={question.id}>
          <QuestionFields question={question} index={index} />
          <Failure message={missing.includes(question.id) ? 'This question needs an answer.' : undefined} />
        </Fragment>
      ))}
      <div class="buttons">
        <button type="submit" class="primary">
          Answer
        </button>
        <button type="button" onClick={() => respond({ type: 'deny' })}>
          Decline
        </button>
      </div>
    </Form>
  );
}

function QuestionFields({ question, index }: { question: Question; index: number }): VNode {
  const { text, options = [], multiple, freeText, optional } = question;
  const prompt = options.length > 0 ? 'Another answer' : 'Your answer';
  return (
    <fieldset onInput={multiple ? undefined : keepOneAnswer}>
      <legend>
        <Exact text={text} /> {optional && <small>(optional)</small>}
      </legend>
      {options.map(({ label, description }) => (
        <label key={label} class="option">
          <input type={multiple ? 'checkbox' : 'radio'} name={`chosen${index}`} value={label} />
          <span>
            <Exact text={label} />{' '}
            <small>
              <Exact text={description ?? ''} />
            </small>
          </span>
        </label>
      ))}
      {/* A radio button cannot be cleared. */}
      {optional && !multiple && options.length > 0 && (
        <label class="option">
          <input type="radio" name={`chosen${index}`} value="" />
          <span>No answer</span>
        </label>
      )}
      {freeText && <input name={`typed${index}`} aria-label={prompt} placeholder={prompt} autocomplete="off" />}
    </fieldset>
  );
}

/** Typing clears the choice and choosing clears the text, so what is sent is what is seen. */
function keepOneAnswer({ target, currentTarget }: Event): void {
  for (const input of (currentTarget as HTMLElement).querySelectorAll('input')) {
    if (input === target) continue;
    if (input.type === 'radio') input.checked = false;
    else input.value = '';
  }
}
