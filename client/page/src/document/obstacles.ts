// The reasons why a document cannot be shown, and the screen for each.
import { ICONS } from '../ui/icons.ts'
import type { EmptyState } from '../ui/widgets.ts'
import { codeOf, isTemporary } from '../ui/wording.ts'

export const SCREENS = {
  missing: { title: 'This document does not exist', text: 'Its link may have a mistake in it.' },
  'bad-name': { title: 'This document does not exist', text: 'No document can have this name. Check its link.' },
  deleted: { title: 'This document was deleted', text: 'Its drafts and versions went with it.', icon: ICONS.trash },
  forbidden: {
    title: 'You have no access to this document',
    text: 'Ask whoever gave you your sign-in link.',
    icon: ICONS.lock,
  },
  revoked: {
    title: 'Your access to this document has ended',
    text: 'To open it again, sign in with a new link.',
    icon: ICONS.lock,
  },
  offline: { title: 'Offline', text: 'This opens as soon as the server can be reached.', icon: ICONS.offline },
  'too-large': {
    title: 'Your last change is larger than the server accepts',
    text: 'The document is as it was before that change.',
    icon: ICONS.alert,
  },
  damaged: {
    title: 'The server’s copy of this document is damaged',
    text: 'Restore an earlier version from its menu, or tell whoever runs the server.',
    icon: ICONS.alert,
  },
  refused: {
    title: 'The server refused this document',
    text: 'If this happens again, tell whoever runs the server.',
    icon: ICONS.alert,
  },
} satisfies Record<string, EmptyState>

export type Obstacle = keyof typeof SCREENS

const BY_ERROR_CODE: Record<string, Obstacle> = {
  not_found: 'missing',
  deleted: 'deleted',
  forbidden: 'forbidden',
  unauthorized: 'revoked',
  damaged: 'damaged',
}

const BY_CLOSE_CODE: Record<number, Obstacle> = {
  4401: 'revoked',
  4403: 'forbidden',
  4404: 'deleted',
  4413: 'too-large',
}

export const obstacleOfError = (error: unknown): Obstacle =>
  BY_ERROR_CODE[codeOf(error) ?? ''] ?? (isTemporary(error) ? 'offline' : 'refused')

export const obstacleOfClose = (code: number): Obstacle => BY_CLOSE_CODE[code] ?? 'refused'
