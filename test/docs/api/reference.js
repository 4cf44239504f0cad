// Makes the API reference from the built declarations, which are what a user's editor reads too.
import { join } from 'node:path';
import { Application, Converter, ReflectionKind, TypeScript as ts } from 'typedoc';
import { MarkdownPageEvent } from 'typedoc-plugin-markdown';
import { checkout, readJson } from '../../setup/checkout.js';
import { HeadingRouter, qualifyMethods } from './anchors.js';
import { arrange } from './arrange.js';
import { commentSchemaFields, nameParameters, nameUnions, shortenVariables } from './inferred-types.js';
import { uncommented } from './uncommented.js';

const { name, exports } = readJson(checkout, 'package.json');

/** Each path that users import, with the file of its declarations. */
const ENTRY_POINTS = Object.entries(exports)
  .filter(([, { types }]) => types)
  .map(([subpath, { types }]) => ({ path: join(name, subpath), file: join(checkout, types) }));

const OPTIONS = {
  name: 'API reference',
  entryPoints: ENTRY_POINTS.map(({ file }) => file),
  plugin: ['typedoc-plugin-markdown', 'typedoc-plugin-zod'],
  readme: 'none',
  logLevel: 'Warn',
  skipErrorChecking: true,
  disableSources: true,
  excludeExternals: true,
  validation: { notExported: false },
  // Anchors are numbered in this order, so it must be that of the headings.
  sort: ['kind', 'source-order'],
  kindSortOrder: [
    'Function',
    'Class',
    'Interface',
    'TypeAlias',
    'Variable',
    'Property',
    'Accessor',
    'Constructor',
    'Method',
  ],
  sortEntryPoints: false,
  groupOrder: ['Functions', 'Classes', 'Interfaces', 'Type Aliases', 'Variables', 'Properties', 'Accessors', '*'],
  router: 'headings',
  flattenOutputFiles: true,
  hidePageHeader: true,
  hideBreadcrumbs: true,
  expandObjects: true,
  expandParameters: true,
  parametersFormat: 'table',
  interfacePropertiesFormat: 'table',
  classPropertiesFormat: 'table',
  typeAliasPropertiesFormat: 'table',
  typeDeclarationFormat: 'table',
  propertyMembersFormat: 'table',
  indexFormat: 'table',
  tableColumnSettings: {
    hideDefaults: true,
    hideInherited: true,
    hideModifiers: true,
    hideOverrides: true,
    hideSources: true,
  },
};

/** What a page would say twice, and headings that say nothing. */
const NEEDLESS = [
  // These sections repeat the signature above them.
  /^#{4,} (Type Parameters|Parameters|Returns|Implementation of|Inherited from|Overrides)\n\n(.+\n)+\n?/gm,
  // An object's type on one line, where a table of its fields follows.
  /^> \*\*\w+\*\* = \\\{(?!.* & ).*\n\n(?=(?:[^#*\n].*\n|\n)*#### Type Declaration)/gm,
  /^#{4,} (Type Literal|Get Signature)\n\n/gm,
];

/** Writes one page for each entry point into a folder, which it empties first. Gives what is wrong with the comments. */
export async function writeReference(folder) {
  const app = await Application.bootstrapWithPlugins({ ...OPTIONS, out: folder }, []);
  const { options } = ts.convertCompilerOptionsFromJson(readJson(checkout, 'tsconfig.json').compilerOptions, checkout);
  // Without the stable order, a union's members come in the order in which the compiler first met them anywhere.
  app.options.setCompilerOptions(
    OPTIONS.entryPoints,
    { ...options, incremental: false, stableTypeOrdering: true },
    undefined,
  );
  app.converter.on(
    Converter.EVENT_RESOLVE_BEGIN,
    (context) => {
      for (const [index, page] of context.project.getChildrenByKind(ReflectionKind.Module).entries()) {
        page.name = ENTRY_POINTS[index].path;
      }
      commentSchemaFields(context);
      shortenVariables(context.project);
      arrange(context);
    },
    1000,
  );
  app.converter.on(Converter.EVENT_CREATE_SIGNATURE, nameParameters);
  app.converter.on(Converter.EVENT_CREATE_DECLARATION, nameUnions);
  app.renderer.defineRouter('headings', HeadingRouter);
  app.renderer.on(MarkdownPageEvent.END, (page) => {
    page.contents = NEEDLESS.reduce((text, pattern) => text.replace(pattern, ''), page.contents);
  });
  const project = await app.convert();
  if (!project) throw new Error('TypeDoc could not read the declarations. Mend the errors above.');
  app.validate(project);
  qualifyMethods(project);
  await app.generateOutputs(project);
  const faults = uncommented(project).map((name) => `${name} has no comment.`);
  return app.logger.hasErrors() || app.logger.hasWarnings() ? [...faults, 'Mend what TypeDoc reports above.'] : faults;
}
