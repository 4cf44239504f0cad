import { InvalidArgumentError } from 'commander';

/** Parses a number with one of some units, such as `30d`. The unit `''` allows a bare whole number. */
export function quantity(units: Record<string, number>, example: string): (text: string) => number {
  return (text) => {
    const [, number, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
    const value = Math.round(Number(number) * (Object.hasOwn(units, unit) ? (units[unit] as number) : Number.NaN));
    if (Number.isSafeInteger(value)) return value;
    throw new InvalidArgumentError(`Give it like ${example}.`);
  };
}
