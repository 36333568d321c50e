// People at real Lexical and Slate editors, who do random things.
import '../support/dom'
import { $toggleLink } from '@lexical/link'
import { $createHeadingNode } from '@lexical/rich-text'
import { $setBlocksType } from '@lexical/selection'
import { YjsEditor, yTextToSlateElement } from '@slate-yjs/core'
import { $createParagraphNode, $getRoot, $isElementNode, $isTextNode, $setSelection, type RangeSelection } from 'lexical'
import * as prng from 'lib0/prng'
import { Editor, Node, Text, Transforms } from 'slate'
import * as Y from 'yjs'
import { bindLexical } from '../support/lexical'
import { bindSlate } from '../support/slate'

export const ACTIONS = ['type', 'type', 'type', 'enter', 'join', 'format', 'erase', 'retype', 'move', 'undo'] as const
/** An `inline` is a line break in Lexical, and a mention in Slate. */
export type Action = (typeof ACTIONS)[number] | 'link' | 'inline'

const ADDRESS = 'https://example.com/'

export abstract class Person {
  readonly ydoc = new Y.Doc()
  /** What its editor threw, and what it wrote without being asked to. */
  readonly faults: string[] = []
  abstract readonly undoManager: Y.UndoManager
  #isActing = false

  constructor() {
    this.ydoc.on('update', (_update, _origin, _doc, { local }) => local && !this.#isActing && this.faults.push('a repair'))
  }

  /** The editor's own state. */
  abstract json(): any

  /** Does something at a random place, or just before the text `at`. */
  act(action: Action, random: prng.PRNG, word: string, at?: string): void {
    this.json()
    this.#isActing = true
    if (action === 'undo') this.undoManager.undo()
    else this.edit(action, random, word, at)
    this.json()
    this.undoManager.stopCapturing()
    this.#isActing = false
  }

  protected abstract edit(action: Action, random: prng.PRNG, word: string, at?: string): void
}

/** The start of a word, or the end of the text. */
function placeIn(text: string, random: prng.PRNG, at?: string): number {
  return at ? text.indexOf(at) : prng.oneOf(random, [text.length, ...[...text.matchAll(/(?<=^| )\S/g)].map(({ index }) => index)])
}

const wordEnd = (text: string, from: number): number => from + /^\S*/.exec(text.slice(from))![0].length

export class LexicalPerson extends Person {
  readonly #bound = bindLexical(this.ydoc, (error) => this.faults.push(String(error)))
  readonly undoManager = this.#bound.undoManager

  json(): any {
    // A read commits what is pending.
    this.#bound.editor.read(() => {})
    // The format that a paragraph would give new text follows each user's own caret.
    const text = JSON.stringify(this.#bound.editor.getEditorState(), (key, value) => (/^text(Format|Style)$/.test(key) ? undefined : value))
    return JSON.parse(text).root.children
  }

  protected edit(action: Action, random: prng.PRNG, word: string, at?: string): void {
    const change = (): void => {
      const texts = $getRoot().getAllTextNodes().filter((node) => node.isSimpleText() && node.getTextContent().includes(at ?? ''))
      if (texts.length === 0) return
      const node = prng.oneOf(random, texts)
      const from = placeIn(node.getTextContent(), random, at)
      const selectWord = (): RangeSelection => node.select(from, wordEnd(node.getTextContent(), from))
      const block = node.getTopLevelElementOrThrow()
      const before = block.getPreviousSibling()
      const isLine = (it: unknown): boolean => $isElementNode(it as never) && $isTextNode((it as any).getFirstChild())
      if (action === 'type') node.select(from, from).insertText(` ${word} `)
      if (action === 'enter' && block.getType() !== 'code') node.select(from, from).insertParagraph()
      if (action === 'format' && block.getType() !== 'code') selectWord().formatText('bold')
      if (action === 'erase') selectWord().removeText()
      if (action === 'inline') node.select(from, from).insertLineBreak()
      if (action === 'link') {
        selectWord()
        $toggleLink(ADDRESS)
      }
      if (action === 'join' && isLine(block) && isLine(before) && ![block, before].some((it) => it!.getType() === 'code')) {
        ;(before as any).append(...(block as any).getChildren())
        block.remove()
      }
      if (action === 'retype' && /paragraph|heading/.test(block.getType())) {
        $setBlocksType(node.select(), () => (block.getType() === 'heading' ? $createParagraphNode() : $createHeadingNode('h2')) as any)
      }
      if (action === 'move') before?.insertBefore(block)
      $setSelection(null)
    }
    this.#bound.editor.update(change, { discrete: true })
  }
}

export class SlatePerson extends Person {
  readonly #editor = bindSlate(this.ydoc)
  readonly undoManager = this.#editor.undoManager

  json(): any {
    YjsEditor.flushLocalChanges(this.#editor)
    const stored = yTextToSlateElement(this.#editor.sharedRoot)
    if (Node.string(stored) !== Node.string(this.#editor)) this.faults.push('out of step with its Y.Doc')
    // An empty text is not stored, so its marks are each editor's own.
    return JSON.parse(JSON.stringify(this.#editor.children, (_key, value) => (value?.text === '' ? { text: '' } : value)))
  }

  protected edit(action: Action, random: prng.PRNG, word: string, at?: string): void {
    const editor = this.#editor
    const texts = [...Node.texts(editor)].filter(([{ text }]) => text && text.includes(at ?? ''))
    if (texts.length === 0) return
    const [{ text }, path] = prng.oneOf(random, texts)
    const point = { path, offset: placeIn(text, random, at) }
    const range = { anchor: point, focus: { path, offset: wordEnd(text, point.offset) } }
    const [block, before] = [editor.children[path[0]], editor.children[path[0] - 1]] as any[]
    const isLine = (it: any): boolean => it && Text.isText(it.children[0]) && !editor.isVoid(it) && !/code/.test(it.type)
    const isCollapsed = range.focus.offset === point.offset
    if (action === 'type') Transforms.insertText(editor, ` ${word} `, { at: point })
    if (action === 'enter' && (isLine(block) || /code/.test(block.type))) Transforms.splitNodes(editor, { at: point, always: true })
    if (action === 'format' && !isCollapsed && !/code/.test(block.type)) {
      Transforms.setNodes(editor, { bold: true } as any, { at: range, match: Text.isText, split: true })
    }
    if (action === 'erase' && !isCollapsed) Transforms.delete(editor, { at: range })
    if (action === 'inline') Transforms.insertNodes(editor, { type: 'mention', character: word, children: [{ text: '' }] } as any, { at: point })
    if (action === 'link') Transforms.wrapNodes(editor, { type: 'a', url: ADDRESS, children: [] } as any, { at: range, split: true })
    if (action === 'join' && isLine(block) && isLine(before)) Transforms.mergeNodes(editor, { at: [path[0]] })
    const other = { p: 'h2', h2: 'p', paragraph: 'heading-two', 'heading-two': 'paragraph' }[block.type as string]
    if (action === 'retype' && other && !block.listStyleType) Transforms.setNodes(editor, { type: other } as any, { at: [path[0]] })
    if (action === 'move' && before) Transforms.moveNodes(editor, { at: [path[0]], to: [path[0] - 1] })
    Editor.normalize(editor)
  }
}

export const PEOPLE = { lexical: LexicalPerson, slate: SlatePerson }

/** An editor that opens the document as another's Y.Doc has it now. */
export function freshCopy(person: Person): Person {
  const fresh = new (person.constructor as new () => Person)()
  Y.applyUpdate(fresh.ydoc, Y.encodeStateAsUpdate(person.ydoc))
  return fresh
}

/** All the text in an editor's state. */
export const textOf = (nodes: any[]): string => nodes.map((node) => node.text ?? (node.children ? textOf(node.children) : '')).join('')
