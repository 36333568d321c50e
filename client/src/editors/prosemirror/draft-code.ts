type DraftCode = typeof import('./on-demand.ts')

/** Undefined until the first draft has loaded it. Until then there is nothing to draw or to find. */
export let draftCode: DraftCode | undefined

export const loadDraftCode = async (): Promise<DraftCode> => (draftCode = await import('./on-demand.ts'))
