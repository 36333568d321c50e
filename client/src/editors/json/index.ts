export { attachJson, type JsonDraft, type JsonOptions, type JsonState } from './draft.ts'
export { applyChanges, type JsonChange, markChanges, Marked, MarkedText } from './preview.ts'
export type { Roots } from './roots.ts'
