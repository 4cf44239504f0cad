import { diffChars } from 'diff';
import type { JsonSchema } from '../../../machines/contract/index.js';
import { APPLICATORS, SCHEMA_MAPS } from './subschemas.js';

const words = (text: string): string[] => text.split(/\s+/);

/** The keywords that let more through if they are misspelt. */
const CONSTRAINTS = [
  ...APPLICATORS,
  ...SCHEMA_MAPS,
  ...words(`$ref $dynamicRef $recursiveRef type enum const format pattern required dependentRequired multipleOf minimum
    maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems uniqueItems minContains maxContains
    minProperties maxProperties`),
];

/** Those of JSON Schema, and then those of OpenAPI, editors and generators. */
const ANNOTATIONS = words(`$schema $id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment title description
  default examples deprecated readOnly writeOnly contentEncoding contentMediaType contentSchema
  example markdownDescription enumDescriptions markdownEnumDescriptions enumNames enumItemLabels deprecationMessage
  errorMessage patternErrorMessage defaultSnippets doNotSuggest suggestSortText allowComments allowTrailingCommas
  tsType propertyOrdering`);

const COMMON_FORMATS = words('email date-time duration hostname');

/**
 * Throws for a keyword that is likely a mistake. A published schema may have any keywords of its own, so there only one
 * that is nearly a real one counts.
 */
export function refuseMisspellings(schema: JsonSchema, isPublished: boolean): void {
  for (const keyword of Object.keys(schema)) {
    if (CONSTRAINTS.includes(keyword) || ANNOTATIONS.includes(keyword) || keyword.startsWith('x-')) continue;
    const meant = CONSTRAINTS.find((known) => known.length > 3 && isSlip(keyword, known));
    const advice = meant ? `Did you mean "${meant}"?` : 'Put a field under "properties".';
    if (meant || !isPublished)
      throw new Error(`unknown keyword: "${keyword}". ${advice} A keyword of your own may start with "x-".`);
  }
  const letters = (name: unknown): string => String(name).toLowerCase().replace(/[_-]/g, '');
  const format = letters(schema.format);
  const meant = COMMON_FORMATS.find((known) => format !== letters(known) && isSlip(format, letters(known)));
  if (meant && !isPublished) throw new Error(`unknown format: "${schema.format}". Did you mean "${meant}"?`);
}

/** Whether a schema says anything of a value. One that does not is no published schema, whatever its `$schema`. */
export function constrains(schema: JsonSchema): boolean {
  return CONSTRAINTS.some((keyword) => keyword in schema);
}

/** Whether two words differ only in case, or by a letter that is added, dropped, changed or moved. */
function isSlip(word: string, known: string): boolean {
  const maxEditLength = word.length === known.length ? 2 : 1;
  return diffChars(word, known, { ignoreCase: true, maxEditLength }) !== undefined;
}
