import { ReflectionKind } from 'typedoc';

/** The types that users write, each of whose fields needs a comment. */
const WRITTEN = /(Options|Filter|Limits|Policy|Query)$|^(Amount|Budget|NewAgent|Price|Retention|Rules|Timeouts|Tool)$/;

/** The exported names, and the fields of options, that have no comment. */
export function uncommented(project) {
  return project
    .getChildrenByKind(ReflectionKind.Module)
    .flatMap((page) => page.children ?? [])
    .flatMap((name) => [name, ...(WRITTEN.test(name.name) ? fieldsOf(name) : [])])
    .filter((name) => !name.hasComment() && !name.signatures?.every((signature) => signature.hasComment()))
    .map((name) => name.getFriendlyFullName());
}

function fieldsOf({ children, type }) {
  if (children) return children;
  const parts = type?.type === 'intersection' ? type.types : [type];
  return parts.flatMap((part) => part?.declaration?.children ?? []);
}
