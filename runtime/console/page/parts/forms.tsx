import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useDraft } from './use-draft.js';

interface FormProps {
  class?: string;
  /** A form that is the point of its page gives its first field the focus. */
  focused?: boolean;
  /** The name under which what is typed is kept while the form is away. */
  draft?: string;
  /** Gets the fields that are filled in. */
  onSend(fields: Partial<Record<string, string>>, form: HTMLFormElement): unknown;
  children: ComponentChildren;
}

/** A form that the page sends itself. */
export function Form({ focused, draft, onSend, ...rest }: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null);
  useDraft(form, draft);
  useLayoutEffect(() => {
    // On a phone that would bring up the keyboard.
    if (focused && matchMedia('(pointer: fine)').matches)
      form.current?.querySelector<HTMLElement>('input, textarea')?.focus();
  }, [focused]);
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const element = event.currentTarget as HTMLFormElement;
    // The browser counts spaces as an entry.
    for (const input of element.querySelectorAll<HTMLInputElement>('input[required]')) input.value = input.value.trim();
    if (!element.reportValidity()) return;
    const entries = [...new FormData(element)].map(([name, value]) => [name, String(value).trim()]);
    onSend(Object.fromEntries(entries.filter(([, value]) => value)), element);
  };
  return <form {...rest} ref={form} onSubmit={submit} />;
}

/** A control with its label, and a hint under it. */
export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }): VNode {
  return (
    <div class="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children. */}
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

/** Makes Enter send a text area's form. Shift+Enter, an input method's Enter and a phone's still make a new line. */
export function sendOnEnter(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing || matchMedia('(pointer: coarse)').matches) return;
  event.preventDefault();
  (event.currentTarget as HTMLTextAreaElement).form?.requestSubmit();
}
