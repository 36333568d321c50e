import { type Editor, Extension } from '@tiptap/core'
import type { Assistant } from '../../review/assistant.ts'
import { type Authors, authorsPlugin, type Habits, yforkPlugin } from '../prosemirror/index.ts'

export { type Authors, watchAuthors } from '../prosemirror/index.ts'

/** The Tiptap extension that shows an assistant's drafts. Add it beside `Collaboration`. */
export function yforkExtension(assistant: Assistant): Extension {
  return Extension.create({
    name: 'yfork',
    addProseMirrorPlugins() {
      return [yforkPlugin(assistant, habitsOf(this.editor))]
    },
  })
}

/** The Tiptap extension that tints text by author. Add it beside `Collaboration`. */
export const authorsExtension = (authors: Authors): Extension =>
  Extension.create({ name: 'yforkAuthors', addProseMirrorPlugins: () => [authorsPlugin(authors)] })

function habitsOf({ extensionManager, schema }: Editor): Habits {
  const optionsOf = (name: string): Record<string, unknown> | undefined =>
    extensionManager.extensions.find((extension) => extension.name === name)?.options
  const types = (optionsOf('uniqueID')?.types ?? []) as string[] | 'all'
  return {
    trailingParagraph: optionsOf('trailingNode') !== undefined,
    uniqueIds: Object.keys(schema.nodes).filter(
      (name) => schema.nodes[name].spec.attrs?.id && (types === 'all' || types.includes(name)),
    ),
  }
}
