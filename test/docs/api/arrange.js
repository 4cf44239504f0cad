// Shapes what TypeDoc found for a reader: each name and each field is described once, and each page has its contents.
import { Comment, ReflectionKind } from 'typedoc';

const INTRODUCTION = `Each page describes the names that one import path exports. It is generated from the comments in the source.

A type lists only its own fields, and links to the types that it extends. In the examples, \`runtime\`, \`session\` and \`turn\` are a
Runtime, a Session and a Turn that you have, and \`machine\` is an XState machine of yours.`;

const TOPICS = {
  'agent-reins': 'The runtime, its sessions and turns, and their options.',
  'agent-reins/actors': 'Agents, people and worktrees as actors in your XState machines, and workflows.',
  'agent-reins/adapter': 'The contract and the helpers for adding a kind of agent.',
  'agent-reins/console': 'The web console, for a server of your own.',
  'agent-reins/graph': 'Generated transition tests, coverage and diagrams for XState machines.',
  'agent-reins/http': 'The HTTP API, for a server of your own.',
  'agent-reins/inspect': "A relay to Stately's inspector.",
  'agent-reins/machines': "Reins' own statecharts, and their inputs and events.",
  'agent-reins/postgres': 'A store in PostgreSQL, which several machines can share.',
  'agent-reins/temporal': 'Workers and their clients on Temporal.',
  'agent-reins/temporal/workflow': 'Agents for your own Temporal workflows.',
  'agent-reins/terminal': 'Asking the person at the terminal.',
  'agent-reins/testing': 'Scripted agents and models, scenarios and the conformance suite.',
};

const CONTENTS = {
  Functions: ReflectionKind.Function,
  Classes: ReflectionKind.Class,
  Interfaces: ReflectionKind.Interface,
  'Type aliases': ReflectionKind.TypeAlias,
  Variables: ReflectionKind.Variable,
};

const text = (text) => ({ kind: 'text', text });
const link = (target) => ({ kind: 'inline-tag', tag: '@link', text: target.name, target });

export function arrange(context) {
  const { project } = context;
  const pages = project.getChildrenByKind(ReflectionKind.Module);
  const exported = new Map(pages.map((page) => [page, page.children.map(declarationOf)]));
  for (const reference of project.getReflectionsByKind(ReflectionKind.Reference)) project.removeReflection(reference);
  // A name that several paths export is described on the first of their pages.
  for (const [page, names] of [...exported].reverse()) for (const name of names) move(name, page);
  removeInherited(context);
  project.comment = new Comment([text(INTRODUCTION)]);
  for (const [page, names] of exported) {
    if (!TOPICS[page.name]) throw new Error(`Add ${page.name} to the topics in ${import.meta.filename}.`);
    page.comment = new Comment([text(TOPICS[page.name]), ...contentsOf(names)]);
  }
}

function declarationOf(name) {
  return name.isReference() ? name.getTargetReflectionDeep() : name;
}

function move(name, page) {
  name.parent.removeChild(name);
  name.parent = page;
  page.addChild(name);
}

/** Removes each inherited member that the type which declares it has in the reference. */
function removeInherited(context) {
  const members = context.project.getReflectionsByKind(ReflectionKind.SomeMember);
  const sourceOf = (member) => context.getSymbolFromReflection(member)?.declarations?.[0];
  const described = new Set(members.filter((member) => !member.inheritedFrom).map(sourceOf));
  for (const member of members) {
    if (member.inheritedFrom && sourceOf(member) && described.has(sourceOf(member)))
      context.project.removeReflection(member);
  }
}

function contentsOf(names) {
  const sorted = names.toSorted((a, b) => a.name.localeCompare(b.name, 'en'));
  return Object.entries(CONTENTS).flatMap(([title, kind]) =>
    sorted
      .filter((name) => name.kindOf(kind))
      .flatMap((name, index) => [text(index ? ', ' : `\n\n**${title}:** `), link(name)]),
  );
}
