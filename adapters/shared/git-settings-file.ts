/** The text of a git settings file. */
export function settingsFile(values: [name: string, value: string][]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = values.map(([name, value]) => {
    const [, section, part, key] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/s.exec(name) ?? [];
    return `[${section}${part === undefined ? '' : ` ${quoted(part)}`}]\n${key} = ${quoted(value)}\n`;
  });
  return lines.join('');
}

/** The name of the option that includes such a file in the repository of one git folder. */
export function includeFor(gitDir: string): string {
  // In the name of an option, these cannot be escaped.
  return `includeIf.gitdir:${gitDir.replace(/[*[\\=\n]/g, '?')}.path`;
}
