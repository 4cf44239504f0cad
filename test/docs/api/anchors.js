import { ReflectionKind } from 'typedoc';
import { ModuleRouter } from 'typedoc-plugin-markdown';

/** Has each method's heading name its owner, as in `Session.run()`, so that another `run` never changes its anchor. */
export function qualifyMethods(project) {
  for (const method of project.getReflectionsByKind(ReflectionKind.Method | ReflectionKind.Accessor)) {
    if (method.parent.kindOf(ReflectionKind.ClassOrInterface)) method.name = `${method.parent.name}.${method.name}`;
  }
}

/** Links to the anchors that GitHub gives the headings. A field, which is a row of a table, has one such as `timeouts-turn`. */
export class HeadingRouter extends ModuleRouter {
  buildChildPages(target, pages) {
    if (target.kindOf(ReflectionKind.Module)) super.buildChildPages(target, pages);
    else this.buildAnchors(target, target.parent);
  }

  buildAnchors(target, page) {
    const { name, parent } = target;
    const anchor = this.getSlugger(page).slug(target.kindOf(ReflectionKind.Property) ? `${parent.name}-${name}` : name);
    this.anchors.set(target, anchor);
    this.fullUrls.set(target, `${this.fullUrls.get(page)}#${anchor}`);
    for (const member of target.children ?? []) this.buildAnchors(member, page);
  }
}
