// The command line and the console's page share this, so it imports nothing.

/** Whatever a terminal or a browser would act on, reorder by, or draw as nothing. Newline and tab are left. */
export const UNSEEN = /([^\P{Cc}\n\t]|[\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/gu;

/** A character as its code, such as `<U+202E>`. */
export function spell(character: string): string {
  return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
}
