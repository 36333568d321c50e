import { appError } from '../api/error.ts'
import type { Preset } from '../api/types.ts'
import type { RunRequest } from '../api/wire.ts'

/** What any request to the model may bring along. */
export type RunOptions = Pick<RunRequest, 'context' | 'instructions' | 'model' | 'thinking'>

/** A request in the user's words: for edits, or for an answer with none. */
export type WordedRequest = ({ prompt: string } | { question: string }) & RunOptions

export type RequestFields =
  WordedRequest | ({ preset: Preset | 'address'; language?: string } & RunOptions) | { builtin: 'spelling' | 'review' }

/** What to ask for. A string is a prompt. */
export type Request = string | RequestFields

/** Gives the texts and documents that the model should see with a request. */
export type ContextSource = (request: RequestFields) => RunOptions['context'] | Promise<RunOptions['context']>

export const isWorded = (request: RequestFields): request is WordedRequest =>
  'prompt' in request || 'question' in request

export const wordsOf = (request: WordedRequest): string => ('prompt' in request ? request.prompt : request.question)

/** A request's fields, with the app's context added to its own. Spelling needs none, and may run without a model. */
export async function withContext(request: Request, source?: ContextSource): Promise<RequestFields> {
  const fields = typeof request === 'string' ? { prompt: request } : request
  if (!source || 'builtin' in fields || ('preset' in fields && fields.preset === 'spelling')) return fields
  try {
    return { ...fields, context: [...((await source(fields)) ?? []), ...(fields.context ?? [])] }
  } catch (cause) {
    throw appError(cause)
  }
}
