/** A shell of the system's. The model may name any program as its shell, and another one stays in view. */
const WRAPPED =
  /^(?:(?:\/usr|\/usr\/local|\/opt\/homebrew|\/run\/current-system\/sw|\/nix\/store\/[\w+-][\w.+-]*)?\/bin)\/(?:ba|z|da)?sh -l?c (.*)$/s;

/** The pieces of one word, as Codex quotes it. */
const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)/gsy;

/** A command as the model wrote it, without the `/bin/bash -lc '…'` that Codex puts around it. */
export function withoutShell(command: string): string {
  const word = WRAPPED.exec(command)?.[1] ?? '';
  const pieces = [...word.matchAll(PIECE)];
  if (word === '' || pieces.map(([piece]) => piece).join('') !== word) return command;
  return pieces
    .map(([, single, double, escaped, bare]) => single ?? double?.replace(/\\([$`"\\])/g, '$1') ?? escaped ?? bare)
    .join('');
}
