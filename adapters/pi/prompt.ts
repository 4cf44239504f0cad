import type { AgentTurn } from '../../machines/contract/index.js';
import { withSchemaInWords } from '../shared/answer-schema.js';
import type { Command } from './channel.js';
import { ANSWER_TOOL } from './extension/messages.js';

const ASK_FOR_ANSWER = `When you have finished, give your answer by calling the ${ANSWER_TOOL} tool.`;

/** The command that starts a turn. Pi puts images after all the text, so a numbered mark keeps the place of each. */
export function promptCommand(turn: AgentTurn, usesAnswerTool: boolean): Command {
  const parts = usesAnswerTool ? turn.parts : withSchemaInWords(turn);
  const images = parts.filter((part) => part.type === 'image');
  const texts = parts.map((part) => (part.type === 'text' ? part.text : `[Image ${images.indexOf(part) + 1}]`));
  return {
    type: 'prompt',
    message: asText([...texts, ...(usesAnswerTool ? [ASK_FOR_ANSWER] : [])].join('\n\n')),
    images: images.map(({ data, mediaType }) => ({ type: 'image', data, mimeType: mediaType })),
  };
}

/** Pi takes text for a command, a skill or a template only if its very first character is a slash. */
export function asText(text: string): string {
  return text.startsWith('/') ? ` ${text}` : text;
}
