/**
 * Styles ranges with the browser's own highlights, which change no node, until the returned function is called.
 * Every editor and panel on the page shares each name.
 */
export function highlight(name: string, ranges: readonly Range[]): () => void {
  const registry = globalThis.CSS?.highlights
  if (!registry) return () => {}
  const shared = registry.get(name) ?? new Highlight()
  for (const range of ranges) shared.add(range)
  registry.set(name, shared)
  return () => ranges.forEach((range) => shared.delete(range))
}

/** Whether a point of the viewport is on the text of a range. */
export const isAt = (range: Range, x: number, y: number): boolean =>
  [...range.getClientRects()].some(({ left, right, top, bottom }) => left <= x && x <= right && top <= y && y <= bottom)
