/** Tints ranges with the browser's own highlights, which change nothing in the editor. Panels share each name. */
export class Tint {
  readonly #name: string
  #ranges: Range[] = []

  constructor(name: string) {
    this.#name = name
  }

  show(ranges: Range[]): void {
    const registry = globalThis.CSS?.highlights
    if (!registry) return
    const highlight = registry.get(this.#name) ?? new Highlight()
    for (const range of this.#ranges) highlight.delete(range)
    for (const range of ranges) highlight.add(range)
    this.#ranges = ranges
    registry.set(this.#name, highlight)
  }
}
