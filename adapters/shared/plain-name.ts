/** A model's name without its provider, its date, or a variant such as `[1m]`. */
export function plainName(model: string): string {
  return model.replace(/^.*\/|(-\d{8})?(\[\w+\]|#.*)?$/g, '');
}
