import type { Preset } from '../api/types.ts'

/** What to ask for. A string is a prompt. */
export type Request = string | { prompt: string } | { preset: Preset; language?: string } | { builtin: 'spelling' }

export type RequestFields = Exclude<Request, string>

export const fieldsOf = (request: Request): RequestFields =>
  typeof request === 'string' ? { prompt: request } : request
