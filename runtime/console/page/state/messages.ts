import { privateSignal } from './token.js';

/** Something that a person must be told, although the card or the form that it concerns has gone. */
export interface Message {
  /** A later message replaces one with the same id. */
  id: string;
  tone: 'warn' | 'bad';
  text: string;
  /** Text of an agent's, such as a command. */
  subject?: string;
  sessionId?: string;
}

/** They stay, on every page, until they are dismissed. */
export const messages = privateSignal<Message[]>([]);

/** Shows a message. */
export function tell(message: Message): void {
  dismiss(message.id);
  messages.value = [...messages.value, message];
}

/** Removes a message. */
export function dismiss(id: string): void {
  messages.value = messages.value.filter((message) => message.id !== id);
}
