import type { Person } from '../../api/types.ts'
import type { OfferOptions } from '../offer.ts'

/** What a person writes about the selected text. */
export type Composition = 'comment' | 'proposal'

export interface TeamOptions extends OfferOptions {
  /** False for a user who may suggest but not write. */
  canAccept?: boolean
  /** Gives the people whom "Request review" offers. Anyone else can be named by their id. */
  people?: () => Person[] | Promise<Person[]>
}
