import { RegExpParser, visitRegExpAST } from '@eslint-community/regexpp';

/**
 * A pattern as Unicode mode takes it, which is how the validator reads them. Many are written without that mode, and
 * have what it refuses, such as `\_` or a lone `{`. Throws for one that is valid in neither.
 */
export function unicodePattern(pattern: string): string {
  try {
    return new RegExp(pattern, 'u') && pattern;
  } catch {
    let [spelt, end] = ['', 0];
    visitRegExpAST(new RegExpParser().parsePattern(pattern), {
      onCharacterEnter(character) {
        spelt += `${pattern.slice(end, character.start)}\\u${character.value.toString(16).padStart(4, '0')}`;
        end = character.end;
      },
    });
    return new RegExp(spelt + pattern.slice(end), 'u').source;
  }
}
