/** The ids of the suggestion and the change that a mark stands for. */
export interface Owner {
  suggestion: string
  change: string
}

/** Reads the value of an `insertion` or `deletion` mark, or of an element's `suggestion` attribute. */
export const ownerOf = ({ id, change = id }: Record<string, unknown>): Owner => ({
  suggestion: String(id),
  change: String(change),
})
