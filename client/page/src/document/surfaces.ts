import { RichText } from './rich-text.ts'
import type { Surface, SurfaceSetup } from './surface.ts'

/** Picks the surface for a document that has synced, and loads its code. */
export async function loadSurface(setup: SurfaceSetup): Promise<() => Surface> {
  return () => new RichText(setup)
}
