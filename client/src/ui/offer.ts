import { isDraftGone } from '../api/error.ts'
import type { Capabilities, Preset } from '../api/types.ts'
import type { Assistant } from '../review/assistant.ts'
import { type AssistantState, isBusy } from '../review/state.ts'
import type { AppPreset, Intent, Offer } from './prompt.ts'

export interface OfferOptions {
  /** False for a user who may only read, and so only ask questions. */
  canSuggest?: boolean
  /** Adds "Request review" and "Comment" to the user's drafts. */
  sharing?: boolean
  /** Makes the menu from the presets that the server offers. */
  presets?: (offered: Preset[]) => (Preset | AppPreset)[]
}

/** What the user asks for is theirs, so it never goes into an agent's draft or someone else's. */
export const takesFollowUps = ({ fork }: AssistantState): boolean => fork?.role === 'owner' && !fork.agent

/** What the text box offers now. */
export function offerFor(assistant: Assistant, capabilities: Capabilities | null, options: OfferOptions): Offer {
  const { state } = assistant
  const { canSuggest = true, presets = (offered) => offered } = options
  const mayAsk = Boolean(capabilities?.questions || assistant.options.backend)
  const intents: Intent[] = !canSuggest ? ['question'] : mayAsk ? ['prompt', 'question'] : ['prompt']
  // A conversation goes on in the way that it last went.
  if (state.fork?.run?.question) intents.reverse()
  const hasMenu = capabilities && !state.fork && !isBusy(state) && !isDraftGone(state.error)
  const isAllowed = (preset: Preset | AppPreset): boolean =>
    canSuggest || (typeof preset !== 'string' && 'question' in preset)
  // With no model, the proofreader reviews.
  const builtIn: Preset[] = capabilities?.model === null && options.sharing ? ['review'] : []
  return {
    isFollowUp: takesFollowUps(state),
    presets: hasMenu ? presets(assistant.editor?.holdsData ? [] : [...capabilities.presets, ...builtIn]).filter(isAllowed) : [],
    intents,
  }
}
