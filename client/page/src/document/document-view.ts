import { docPath } from '@yfork/client'
import type { BatchList } from '../batches/batch-list.ts'
import type { StoredSchema } from '../editor/schema.ts'
import type { Library } from '../library/library.ts'
import { nameProblem } from '../library/names.ts'
import type { Outbox } from '../saving/outbox.ts'
import { Poll } from '../session/poll.ts'
import type { Session } from '../session/session.ts'
import { closeModals } from '../ui/dialog.ts'
import { notify } from '../ui/notices.ts'
import { emptyState, h, skeleton } from '../ui/widgets.ts'
import { codeOf, isTemporary, messageOf, quoted } from '../ui/wording.ts'
import { History } from './history.ts'
import { documentMenu } from './menu.ts'
import { type Obstacle, obstacleOfClose, obstacleOfError, SCREENS } from './obstacles.ts'
import { people, saveIndicator } from './status.ts'
import { UnsavedEdits } from './unsaved-edits.ts'
import { Workspace } from './workspace.ts'

interface DocumentInfo {
  title?: string
  schema: StoredSchema | null
  lastRestore: string | null
}

/** What a signed-in page shares between its documents. */
export interface Context {
  session: Session
  library: Library
  outbox: Outbox
  batches: BatchList
}

/** The document that the address names: its workspace, or a screen that says why there is none. */
export class DocumentView {
  readonly name: string
  readonly element: HTMLElement
  readonly #context: Context
  readonly #heading = h('span', { class: 'label title' })
  readonly #status = h('div', { class: 'status' })
  readonly #body = h('div', { class: 'document-body' }, skeleton())
  readonly #menu: HTMLElement
  readonly #unsaved: UnsavedEdits
  readonly #lifetime = new AbortController()
  readonly #poll: Poll
  #title: string | undefined
  #workspace: Workspace | null = null
  #obstacle: Obstacle | null = null
  /** The socket was refused for a reason that the document's info does not show, so only the user tries again. */
  #isHalted = false
  #isCreating = false
  #lastRestore: string | null = null
  /** While this user's own restore is under way. It gives the id that the server will report. */
  #ownRestore: Promise<string | null> | null = null
  #wantedDraft: string | null = null

  constructor(context: Context, name: string, menuButton: HTMLElement) {
    const { session, library, outbox } = context
    this.name = name
    this.#context = context
    this.#unsaved = new UnsavedEdits(outbox, name)
    this.#menu = documentMenu(session, name, {
      rename: () => library.askToRename(name, this.#title, () => this.#poll.now()),
      showHistory: () => this.#showHistory(),
      showAuthors: () => this.#workspace?.authors.show(true),
      remove: () => this.#remove(),
    })
    this.#menu.hidden = true
    this.#heading.title = name
    this.#showTitle(library.docs?.find((doc) => doc.name === name)?.title)
    const topBar = h('header', { class: 'top-bar' }, menuButton, this.#heading, this.#status, this.#menu)
    this.element = h('div', { class: 'document' }, topBar, this.#unsaved.element, this.#body)

    this.#poll = new Poll(() => this.#check(), this.#lifetime.signal)
    const unsubscribe = library.subscribe(() => {
      if (this.#obstacle && library.docs?.some((doc) => doc.name === name)) void this.#poll.now()
    })
    this.#lifetime.signal.addEventListener('abort', unsubscribe)
    void outbox.retry(name)
  }

  focus(): void {
    this.#workspace?.focus()
  }

  openDraft(id: string): void {
    if (this.#workspace) this.#workspace.openDraft(id)
    else this.#wantedDraft = id
  }

  destroy(): void {
    this.#lifetime.abort()
    this.#unsaved.destroy()
    this.#workspace?.destroy()
  }

  /** A writer's socket would create a document that does not exist, so none is opened before this has found it. */
  async #check(): Promise<void> {
    if (nameProblem(this.name)) return this.#block('bad-name')
    if (this.#isHalted) return
    const info = await this.#context.session.get<DocumentInfo>(`${docPath(this.name)}/info`).catch((error: unknown) => {
      if (!(this.#workspace && isTemporary(error))) this.#block(obstacleOfError(error))
    })
    if (!info || this.#isHalted || this.#lifetime.signal.aborted) return
    this.#showTitle(info.title)
    if (!this.#workspace) return this.#open(info)
    this.#workspace.useSchema(info.schema)
    await this.#noticeRestore(info.lastRestore)
  }

  #showTitle(title: string | undefined): void {
    this.#title = title
    if (this.#heading.textContent !== (title ?? this.name)) this.#heading.textContent = title ?? this.name
    document.title = `${title ?? this.name} · yfork`
  }

  #open({ schema, lastRestore }: DocumentInfo): void {
    const { session, outbox } = this.#context
    const workspace = (this.#workspace = new Workspace(session, outbox, this.name, schema))
    const { connection } = workspace
    this.#obstacle = null
    this.#lastRestore = lastRestore
    this.#menu.hidden = false
    this.#unsaved.follow(connection)
    this.#status.replaceChildren(saveIndicator(connection, session.access(this.name) === 'write'), people(connection))
    this.#body.replaceChildren(workspace.element)
    connection.provider.on('closed', ({ code }) => {
      const obstacle = obstacleOfClose(code)
      this.#isHalted = obstacle !== 'deleted'
      this.#block(obstacle)
    })
    if (this.#wantedDraft) workspace.openDraft(this.#wantedDraft)
    this.#wantedDraft = null
  }

  #block(obstacle: Obstacle): void {
    if (obstacle === this.#obstacle || this.#lifetime.signal.aborted) return
    // What the server last said about the document is worth more than that it is away now.
    if (obstacle === 'offline' && this.#obstacle) return
    this.#obstacle = obstacle
    if (this.#workspace) closeModals()
    this.#workspace?.destroy()
    this.#workspace = null
    this.#unsaved.follow(null)
    this.#status.replaceChildren()
    // A damaged document can still be restored or deleted.
    this.#menu.hidden = obstacle !== 'damaged'
    this.#body.replaceChildren(emptyState({ ...SCREENS[obstacle], action: this.#remedy(obstacle) }))
    // This also finds out whether the whole sign-in has ended.
    void this.#context.library.refresh()
  }

  #remedy(obstacle: Obstacle): { label: string; run(): void } | false {
    if (obstacle === 'missing' || obstacle === 'deleted') {
      const label = obstacle === 'missing' ? 'Create it' : 'Create it again'
      return this.#context.session.access(this.name) === 'write' && { label, run: () => void this.#create() }
    }
    const run = (): void => {
      this.#isHalted = false
      void this.#poll.now()
    }
    return (obstacle === 'too-large' || obstacle === 'refused') && { label: 'Open it again', run }
  }

  async #create(): Promise<void> {
    if (this.#isCreating) return
    this.#isCreating = true
    await this.#context.library.createBlank(this.name).catch((error: unknown) => {
      if (codeOf(error) !== 'exists') notify({ title: `${quoted(this.name)} was not created`, text: messageOf(error) })
    })
    await this.#poll.now()
    this.#isCreating = false
  }

  #remove(): void {
    const { library, outbox } = this.#context
    library.askToDelete(this.name, this.#title, async () => {
      await outbox.discardAll(this.name)
      if (!this.#lifetime.signal.aborted) location.hash = ''
    })
  }

  #showHistory(): void {
    const onRestore = (restoring: Promise<string>): void => void (this.#ownRestore = restoring.catch(() => null))
    new History(this.#context.session, this.name, onRestore).open()
  }

  async #noticeRestore(id: string | null): Promise<void> {
    // Version ids sort by age, and the latest goes back to an older one when a version is deleted.
    if (id === null || (this.#lastRestore !== null && id <= this.#lastRestore)) return
    this.#lastRestore = id
    if (id === (await this.#ownRestore)) return
    const canWrite = this.#context.session.access(this.name) === 'write'
    notify({
      title: `Someone restored an earlier version of ${quoted(this.name)}`,
      text: canWrite ? 'What it replaced is kept in the version history.' : undefined,
    })
  }
}
