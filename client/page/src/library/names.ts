import { Problem } from '../ui/wording.ts'

const LONGEST_BYTES = 512

/** Why no document can have this name, or null if one can. */
export function nameProblem(name: string): Problem | null {
  if (new TextEncoder().encode(name).length > LONGEST_BYTES) return new Problem('This name is too long.')
  if (/\p{Cc}/u.test(name)) return new Problem('A name cannot hold tabs, line breaks or other control characters.')
  // A browser reads these as steps between folders, and would ask the server for something else.
  if (name === '.' || name === '..') return new Problem('A name needs more than dots.')
  return name ? null : new Problem('Enter a name.')
}

/** A name without its folders. */
export const shortName = (name: string): string => name.split('/').findLast(Boolean) ?? name
