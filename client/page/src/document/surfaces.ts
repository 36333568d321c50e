import { kindOfRoot } from '../../../src/editors/json/roots.ts'
import { RichText } from './rich-text.ts'
import type { Surface, SurfaceSetup } from './surface.ts'
import { textRoot } from './text-root.ts'

/** As on the server: data is the content if a JSON Schema says so, or if nothing but a title is beside it. */
function holdsJson({ connection, schema }: SurfaceSetup): boolean {
  if (schema) return !('nodes' in schema) || schema.editor === 'json'
  const kinds = [...connection.ydoc.share].flatMap(([name, root]) => (/title|^name$/i.test(name) ? [] : (kindOfRoot(root) ?? [])))
  return kinds.length > 0 && kinds.every((kind) => kind === 'map' || kind === 'array')
}

/** Picks the surface for a document that has synced, and loads its code. */
export async function loadSurface(setup: SurfaceSetup): Promise<() => Surface> {
  const root = textRoot(setup)
  if (root !== null) {
    const { PlainText } = await import('./plain-text.ts')
    return () => new PlainText(setup, root)
  }
  if (holdsJson(setup)) {
    const { JsonView } = await import('./json-view.ts')
    return () => new JsonView(setup)
  }
  return () => new RichText(setup)
}
