import { YforkError } from '@yfork/client'

/** A failure that the page has already put into words for its user. */
export class Problem extends Error {}

/** The server's own messages speak of tokens, routes and flags, which mean nothing to someone who is writing. */
const BY_CODE: Record<string, string> = {
  unreachable: 'The server cannot be reached. Check your connection, then try again.',
  unauthorized: 'Your access has ended. Sign in again with a new link.',
  forbidden: 'You do not have permission to do this.',
  not_found: 'This document does not exist.',
  deleted: 'This document was deleted.',
  exists: 'There is already a document with this name. Choose another.',
  invalid_name: 'This name is too long, or holds characters that a name cannot have.',
  unknown_version: 'This version is no longer kept.',
  damaged: 'The server’s copy is damaged. Tell whoever runs the server.',
  ambiguous: 'This document holds data that this page cannot show.',
  unsupported: 'This document holds data that this page cannot show.',
}

export const codeOf = (error: unknown): string | undefined => (error instanceof YforkError ? error.code : undefined)

/** Whether the same request may well succeed in a moment. */
export function isTemporary(error: unknown): boolean {
  if (!(error instanceof YforkError)) return false
  const { status, code } = error
  return status === undefined || status === 408 || status === 429 || (status >= 500 && code !== 'damaged')
}

/** What went wrong, in the page's words. */
export function messageOf(error: unknown): string {
  if (error instanceof Problem) return error.message
  if (!(error instanceof YforkError)) return 'Something went wrong in this page. Try again.'
  if (Object.hasOwn(BY_CODE, error.code)) return BY_CODE[error.code]
  if (error.status === 413) return 'This is larger than the server accepts.'
  return isTemporary(error) ? 'The server cannot do this just now. Try again in a moment.' : 'The server refused this.'
}

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`

const LONGEST_QUOTE = 60

/** A name inside a sentence. A long one loses its middle. */
export function quoted(name: string): string {
  const letters = [...name]
  if (letters.length > LONGEST_QUOTE) letters.splice(LONGEST_QUOTE / 2, letters.length - LONGEST_QUOTE, '…')
  return `“${letters.join('')}”`
}
