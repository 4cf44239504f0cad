/** Returns a string or plain JSON data with every secret replaced. It never changes its input, and copies it only if it has one. */
export type Redact = <T>(value: T) => T;

/** Makes the function that replaces each of `secrets` with `[redacted]`, in keys as well as in values. */
export function redactor(secrets: readonly string[]): Redact {
  const forms = secretForms(secrets);
  if (forms.length === 0) return (value) => value;

  const shortest = (forms.at(-1) as string).length;
  const isInText = (text: string): boolean => forms.some((form) => text.includes(form));
  const hasSecret = (value: unknown): boolean => {
    if (typeof value === 'string') return value.length >= shortest && isInText(value);
    if (typeof value !== 'object' || value === null) return false;
    for (const key in value) if (hasSecret(key) || hasSecret(value[key as keyof object])) return true;
    return false;
  };
  const inText = (text: string): string => forms.reduce((rest, form) => rest.replaceAll(form, '[redacted]'), text);
  const inData = (value: unknown): unknown => {
    if (typeof value === 'string') return inText(value);
    if (Array.isArray(value)) return value.map(inData);
    if (!isPlainObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [inText(key), inData(item)]));
  };
  return (value) => (hasSecret(value) ? (inData(value) as typeof value) : value);
}

/** Each secret as it is and as JSON escapes it. The longest come first, as one secret may contain another. */
export function secretForms(secrets: readonly string[]): string[] {
  const forms = new Set(secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]));
  forms.delete('');
  return [...forms].sort((a, b) => b.length - a.length);
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}
