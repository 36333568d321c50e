/** The ids of the suggestion and the change that a mark stands for. */
export interface Owner {
  suggestion: string
  change: string
}

/** The attributes by which a change's elements are found. */
export const ownerAttributes = ({ suggestion, change }: Owner): Record<string, string> => ({
  'data-suggestion': suggestion,
  'data-change': change,
})

/** Reads the value of an `insertion` or `deletion` mark, or of an element's `suggestion` attribute. */
export const ownerOf = ({ id, change = id }: Record<string, unknown>): Owner => ({
  suggestion: String(id),
  change: String(change),
})
