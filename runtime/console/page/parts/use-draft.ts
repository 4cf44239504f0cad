import type { RefObject } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { draftOf, saveDraft } from '../state/drafts.js';

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;
type Values = Record<string, string | boolean>;

/** Keeps what is entered in the named fields within an element, and puts it back when they are next shown. Never a password. */
export function useDraft(within: RefObject<HTMLElement | null>, name: string | undefined): void {
  useLayoutEffect(() => {
    const element = within.current;
    if (!element || name === undefined) return;
    const controls = (): Control[] => [...element.querySelectorAll<Control>('[name]:not([type=password])')];
    const kept = draftOf<Values>(name) ?? {};
    for (const control of controls()) restore(control, kept[keyOf(control)]);
    const save = ({ target }: Event): void => {
      for (const control of controls()) {
        // A list that nobody has touched goes on following its default.
        if (control instanceof HTMLSelectElement && control !== target) continue;
        kept[keyOf(control)] = isChoice(control) ? control.checked : control.value;
      }
      saveDraft(name, kept);
    };
    element.addEventListener('input', save);
    return () => element.removeEventListener('input', save);
  }, [within, name]);
}

function restore(control: Control, value: Values[string] | undefined): void {
  if (value === undefined) return;
  if (control instanceof HTMLSelectElement && ![...control.options].some((option) => option.value === value)) return;
  if (isChoice(control)) control.checked = value === true;
  else control.value = String(value);
  // For a field whose value the page holds too.
  for (const type of ['input', 'change']) control.dispatchEvent(new Event(type));
}

function isChoice(control: Control): control is HTMLInputElement {
  return control.type === 'radio' || control.type === 'checkbox';
}

function keyOf(control: Control): string {
  return isChoice(control) ? `${control.name}=${control.value}` : control.name;
}
