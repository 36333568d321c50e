import type { Assistant } from '@yfork/client'
import type { Authors } from '@yfork/client/prosemirror'
import type { TeamTools } from '../editor/commands.ts'
import type { StoredSchema } from '../editor/schema.ts'
import type { Connection } from '../saving/connection.ts'
import type { Session } from '../session/session.ts'

/** Shows one kind of document in the workspace. */
export interface Surface {
  focus(): void
  /** Follows a schema that was stored while the document is open. */
  useSchema?(schema: StoredSchema | null): void
  destroy(): void
}

/** What the workspace gives a surface. */
export interface SurfaceSetup {
  session: Session
  /** The document's name. */
  name: string
  connection: Connection
  schema: StoredSchema | null
  canWrite: boolean
  authors: Authors
  /** Absent for a user who may only read. */
  ai?: { assistant: Assistant; open(): void }
  team: TeamTools
  /** Above the content: the toolbar, and a line that says why the content is read-only. */
  tools: HTMLElement
  banner: HTMLElement
  /** Where the content goes. */
  scroller: HTMLElement
}
