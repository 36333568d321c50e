// Importing a file as a document, and downloading a document as a file.
import { docPath, YforkError } from '@yfork/client'
import type { Session } from '../session/session.ts'
import { showDialog, textInput } from '../ui/dialog.ts'
import { notify } from '../ui/notices.ts'
import { h } from '../ui/widgets.ts'
import { codeOf, isTemporary, messageOf, Problem, quoted } from '../ui/wording.ts'
import type { Loss } from './creation.ts'
import type { EditorKind, Library } from './library.ts'
import { shortName } from './names.ts'

const MEDIA_TYPES = new Map([
  ['md', 'text/markdown'],
  ['markdown', 'text/markdown'],
  ['txt', 'text/plain'],
  ['html', 'text/html'],
  ['htm', 'text/html'],
  ['json', 'application/json'],
  ['ipynb', 'application/x-ipynb+json'],
  ['ydoc', 'application/octet-stream'],
])

export const DOWNLOADS = [
  { format: 'markdown', label: 'Markdown', extension: 'md' },
  { format: 'html', label: 'HTML', extension: 'html' },
  { format: 'text', label: 'text', extension: 'txt' },
  { format: 'json', label: 'JSON', extension: 'json' },
] as const

/** File systems take 255 bytes, and a letter may have four. */
const LONGEST_FILE_STEM = 60

function lineOf({ what, count }: Loss): string {
  // The server names some things as the editor's schema does, such as `textColor`.
  const words = what.replace(/(?<=^[a-zA-Z]+)[A-Z](?=[a-z])/g, (capital) => ` ${capital.toLowerCase()}`)
  return count === 1 ? words : `${words}, ${count} times`
}

export function pickFileToImport(session: Session, library: Library): void {
  const input = h('input', { type: 'file' })
  input.addEventListener('change', () => input.files?.[0] && void importFile(session, library, input.files[0]))
  input.click()
}

async function importFile(session: Session, library: Library, file: File): Promise<void> {
  const [, stem, extension = ''] = /^(.*?)(?:\.([^.]+))?$/s.exec(file.name)!
  const known = MEDIA_TYPES.get(extension.toLowerCase())
  const refuse = (text: string): void => void notify({ title: `${quoted(file.name)} cannot be imported`, text })
  if (!known && (await isBinary(file, extension))) return refuse('Use a Markdown, text, HTML or JSON file.')
  const editor = await editorFor(file, known)
  const type = editor === 'text' ? 'text/plain' : known!

  // Source code and the like keeps its whole name.
  const input = textInput((session.writablePrefix ?? '') + (editor === 'text' ? file.name : stem))
  const submit = async (): Promise<void> => {
    const removeProgress = notify({ title: `Importing ${quoted(file.name)}…` })
    const losses = await library.create(input.value.trim(), type, file, editor).finally(removeProgress)
    if (!losses) {
      const text = 'The connection dropped, so there is no list of what may have been simplified or left out.'
      return void notify({ title: `Imported ${quoted(file.name)}`, text })
    }
    if (losses.length === 0) return
    const text = 'These were simplified or left out:'
    notify({ title: `Imported ${quoted(file.name)} with changes`, text, list: losses.map(lineOf) })
  }
  await submit().catch((error: unknown) => {
    const code = codeOf(error)
    if (code === 'too_large') return refuse('It is larger, or more deeply nested, than the server accepts.')
    const isWorthRetrying = error instanceof Problem || code === 'exists' || isTemporary(error)
    // Text can only be unreadable by its encoding.
    const advice = type.startsWith('text/') ? ' Save it with the encoding UTF-8, and import it again.' : ''
    if (!isWorthRetrying)
      return refuse(isBadFile(error) ? `It is not a readable .${extension} file.${advice}` : messageOf(error))
    const title = `Import ${quoted(file.name)}`
    showDialog({ title, fields: { Name: input }, confirm: 'Import', error: messageOf(error), submit })
  })
}

async function editorFor(file: File, type: string | undefined): Promise<EditorKind> {
  if (!type) return 'text'
  if (type.includes('ipynb')) return 'json'
  if (type !== 'application/json') return 'tiptap'
  // The server says what is wrong with a file that is no JSON.
  return file.text().then(JSON.parse).then(editorForJson, () => 'tiptap')
}

/** Data whose fields can each be a root of a Y.Doc is a JSON document. Any other, such as a list, is kept as its text. */
function editorForJson(json: unknown): EditorKind {
  const canBeRoot = (value: unknown): boolean => typeof value === 'string' || value instanceof Object
  const [first] = [json].flat() as ({ type?: unknown } | null | undefined)[]
  if (typeof first?.type === 'string' && (first.type === 'doc' || 'content' in first)) return 'tiptap'
  return json instanceof Object && !Array.isArray(json) && Object.values(json).every(canBeRoot) ? 'json' : 'text'
}

const isBinary = async (file: File, extension: string): Promise<boolean> =>
  /^(docx?|odt|pdf|rtf|pages)$/i.test(extension) || /[\0\ufffd]./.test(await file.slice(0, 4096).text())

const isBadFile = (error: unknown): boolean => error instanceof YforkError && [400, 415, 422].includes(error.status!)

export async function download(
  session: Session,
  name: string,
  { format, label, extension }: (typeof DOWNLOADS)[number],
): Promise<void> {
  let title = `${quoted(name)} was not downloaded`
  try {
    const content = await session.request(`${docPath(name)}?format=${format}`, {}, (response) => response.blob())
    const href = URL.createObjectURL(content)
    const stem = [...shortName(name)].slice(0, LONGEST_FILE_STEM).join('')
    h('a', { href, download: format === 'text' && /\.\w+$/.test(stem) ? stem : `${stem}.${extension}` }).click()
    URL.revokeObjectURL(href)

    title = `Could not check whether ${label} holds all of ${quoted(name)}`
    const path = `${docPath(name)}/dropped?format=${format}`
    const { dropped } = await session.request<{ dropped: Loss[] }>(path, {}, (response) => response.json())
    const text = 'The document is unchanged, but the downloaded file lacks these:'
    if (dropped.length > 0)
      notify({ title: `${label} cannot hold all of ${quoted(name)}`, text, list: dropped.map(lineOf) })
  } catch (error) {
    notify({ title, text: messageOf(error) })
  }
}
