import type { editor as monaco } from 'monaco-editor'
import type { Part, TextDrawing } from '../text/drawings.ts'
import { newText } from '../text/view.ts'

interface Zone {
  id: string
  change: string
  view: monaco.IViewZone
}

/** The new lines of a draft, as view zones. A zone stays for as long as it would read the same. */
export class Zones {
  readonly #editor: monaco.IStandaloneCodeEditor
  #zones = new Map<string, Zone>()

  constructor(editor: monaco.IStandaloneCodeEditor) {
    this.#editor = editor
  }

  set(drawings: readonly TextDrawing[], lineOf: (offset: number) => number): void {
    const [old, zones] = [this.#zones, new Map<string, Zone>()]
    this.#zones = zones
    this.#editor.changeViewZones((accessor) => {
      for (const [ordinal, drawing] of drawings.entries()) {
        if (!('parts' in drawing) || drawing.kind === 'words') continue
        const afterLineNumber = lineOf(drawing.from) - (drawing.kind === 'above' ? 1 : 0)
        const key = JSON.stringify({ ...drawing, from: afterLineNumber, to: ordinal })
        const view = old.get(key)?.view ?? { ...this.#render(drawing), afterLineNumber, ordinal }
        zones.set(key, old.get(key) ?? { id: accessor.addZone(view), change: drawing.change, view })
        old.delete(key)
      }
      for (const { id } of old.values()) accessor.removeZone(id)
    })
  }

  changeOf(id: string): string | undefined {
    return [...this.#zones.values()].find((zone) => zone.id === id)?.change
  }

  heightAfter(line: number): number {
    const zones = [...this.#zones.values()].filter(({ view }) => view.afterLineNumber === line)
    return zones.reduce((sum, { view }) => sum + view.heightInPx!, 0)
  }

  /** A zone has no height of its own, so its text is measured, wrapped as the editor's is. */
  #render(drawing: TextDrawing & { parts: Part[] }): Pick<monaco.IViewZone, 'domNode' | 'heightInPx' | 'minWidthInPx'> {
    const editor = this.#editor
    const domNode = newText(drawing)
    const { isViewportWrapping, wrappingColumn, contentWidth, verticalScrollbarWidth } = editor.getLayoutInfo()
    editor.applyFontInfo(domNode)
    Object.assign(domNode.style, {
      position: 'absolute',
      boxSizing: 'border-box',
      tabSize: editor.getModel()!.getOptions().tabSize,
      overflowWrap: 'anywhere',
      ...(isViewportWrapping || wrappingColumn > 0
        ? { whiteSpace: 'pre-wrap', width: `${contentWidth}px`, maxWidth: `${contentWidth}px`, paddingRight: `${verticalScrollbarWidth}px` }
        : { whiteSpace: 'pre' }),
    })
    editor.getDomNode()!.append(domNode)
    const { offsetHeight: heightInPx, offsetWidth: minWidthInPx } = domNode
    domNode.remove()
    return { domNode, heightInPx, minWidthInPx }
  }
}
