import type { Context } from '../document/document-view.ts'
import { forgetUser } from '../session/tokens.ts'
import { showDialog } from '../ui/dialog.ts'
import { quoted } from '../ui/wording.ts'

/** Edits that are merely on their way get this long to arrive. */
const GRACE = { tries: 10, everyMs: 100 }

/** Signs the user out of every tab, and leaves nothing of theirs in the browser. It asks before edits are lost. */
export async function signOut({ session, outbox }: Context): Promise<void> {
  const leave = (): void => {
    forgetUser(session.userId)
    // The next person to sign in here should not be shown the document's name.
    history.replaceState(null, '', '#')
    session.end('signed-out')
  }
  void outbox.send()
  let docs = await outbox.unsavedDocs()
  for (let tries = 0; docs.length > 0 && tries < GRACE.tries; tries++) {
    await new Promise((resolve) => setTimeout(resolve, GRACE.everyMs))
    docs = await outbox.unsavedDocs()
  }
  if (session.signal.aborted || document.querySelector('dialog[open]')) return
  if (docs.length === 0) return leave()

  const where = docs.length === 1 ? quoted(docs[0]) : `${docs.length} documents`
  showDialog({
    title: 'Sign out and lose your edits?',
    text: `Your latest edits to ${where} have not reached the server. Signing out removes them from this browser.`,
    confirm: 'Sign out',
    danger: true,
    submit: () => outbox.discardAll().then(leave),
  })
}
