// Makes readable the types that the compiler infers from Zod schemas and XState machines.
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Comment, IntrinsicType, ReflectionKind, TypeScript as ts } from 'typedoc';
import { sourceOf } from '../../setup/build.js';
import { checkout } from '../../setup/checkout.js';

/** Shows a parameter's type by the name that it is written with, which the compiler may have spelled out. */
export function nameParameters(context, signature, declaration) {
  for (const [index, parameter] of (signature.parameters ?? []).entries()) {
    const written = declaration?.parameters[index]?.type;
    const isNamed = written && ts.isTypeReferenceNode(written);
    if (isNamed) parameter.type = context.converter.convertType(context, written);
    if (parameter.name !== '__namedParameters') continue;
    parameter.name =
      isNamed && !written.typeArguments
        ? written.typeName.getText().replace(/^./, (first) => first.toLowerCase())
        : 'options';
  }
}

/** Does the same for a field whose type is a union that has a name, such as `ErrorCode`. */
export function nameUnions(context, field) {
  context.converter.deferConversion(() => {
    if (!field.kindOf(ReflectionKind.Property) || field.type?.type !== 'union') return;
    const type = context.getSymbolFromReflection(field)?.valueDeclaration?.type;
    const [written, ...others] = (type?.types ?? [type]).filter(
      (part) => part?.kind !== ts.SyntaxKind.UndefinedKeyword,
    );
    const isNamed = written && ts.isTypeReferenceNode(written) && others.length === 0;
    if (isNamed) field.type = context.converter.convertType(context, written);
  });
}

/** Shows only the first level of a variable's object, such as the names of the machines in it. */
export function shortenVariables(project) {
  for (const variable of project.getReflectionsByKind(ReflectionKind.Variable)) {
    for (const field of variable.type?.declaration?.children ?? []) {
      if (!field.type?.declaration?.children) continue;
      project.removeTypeReflections(field.type);
      field.type = new IntrinsicType('object');
    }
  }
}

/**
 * Gives the fields of each type such as `z.input<typeof schema>` the comments that they have in that schema. The
 * declarations lack those, so they are read from the source.
 */
export function commentSchemaFields(context) {
  for (const alias of context.project.getReflectionsByKind(ReflectionKind.TypeAlias)) {
    const [declaration] = context.getSymbolFromReflection(alias).declarations;
    const [, schema] = declaration.type?.getText().match(/^z\.\w+<typeof (\w+)>$/) ?? [];
    if (!schema) continue;
    const path = join(checkout, sourceOf(relative(join(checkout, 'dist'), declaration.getSourceFile().fileName)));
    const source = ts.createSourceFile(path, readFileSync(path, 'utf8'), ts.ScriptTarget.Latest, true);
    const written = fieldsOf(ts.factory.createIdentifier(schema), source);
    for (const field of alias.children ?? alias.type.declaration?.children ?? []) {
      const text = written.findLast(({ name }) => name?.text === field.name)?.jsDoc?.[0].comment;
      if (text) field.comment = new Comment([{ kind: 'text', text: ts.getTextOfJSDocComment(text) }]);
    }
  }
}

/** The fields in a chain of calls such as `base.extend({ … }).refine(…)`, those of `base` included. */
function fieldsOf(node, source) {
  if (ts.isPropertyAccessExpression(node)) return fieldsOf(node.expression, source);
  if (ts.isCallExpression(node))
    return [...fieldsOf(node.expression, source), ...(node.arguments[0]?.properties ?? [])];
  const variable = source.statements
    .flatMap((statement) => statement.declarationList?.declarations ?? [])
    .find(({ name }) => name.text === node.text);
  return variable ? fieldsOf(variable.initializer, source) : [];
}
