import { App } from './app/app.ts'
import { signInScreen } from './app/sign-in.ts'
import { applyTheme } from './app/theme.ts'
import { editStoreOf } from './saving/edit-store.ts'
import { linkTo, readRoute } from './session/route.ts'
import { type Ending, Session } from './session/session.ts'
import { readClaims, rememberToken, resumeToken } from './session/tokens.ts'
import { ignoreSecondClicks } from './ui/widgets.ts'
import { codeOf } from './ui/wording.ts'

let current: Session | null = null

const showSignIn = (problem?: string): void => {
  document.body.replaceChildren(signInScreen((token) => void signIn(token), problem))
  document.querySelector('input')!.focus()
}

/** Takes a sign-in link's token out of the address, so that it is neither bookmarked nor passed on. */
function takeToken(): string | null {
  const { doc, fork, batch, token } = readRoute()
  if (token) history.replaceState(null, '', linkTo(doc, fork, batch))
  return token
}

// The page is not loaded anew between users, because edits that the browser could not store live in its memory.
async function signIn(token: string, { isResumed = false } = {}): Promise<void> {
  current?.end('replaced')
  const claims = readClaims(token)
  if (!claims) return showSignIn('That is not a sign-in link or a token.')
  const session = (current = new Session(token, claims))
  session.signal.addEventListener('abort', () => void onEnded(session))

  // A token that the server refuses must not take the place of a good one.
  const failure = isResumed ? null : await session.get('/v1/docs?limit=1').then(() => null, codeOf)
  if (session.signal.aborted) return
  if (failure === 'unauthorized') return session.end('refused')
  if (!isResumed) rememberToken(token, session.userId)
  session.followSignOut()
  new App(session).mount(document.body)
}

async function onEnded(session: Session): Promise<void> {
  const ending: Ending = session.signal.reason
  if (ending === 'signed-out') showSignIn()
  if (ending !== 'refused') return
  const unsaved = await editStoreOf(session.url, session.userId).journals()
  const kept = unsaved.length > 0 ? ' Your latest edits are kept, and are sent when you sign in again.' : ''
  if (session === current) showSignIn(`This sign-in has expired, or is not valid on this server.${kept}`)
}

applyTheme()
ignoreSecondClicks()
// A file that is dropped beside the text would otherwise replace the page.
for (const type of ['dragover', 'drop'] as const)
  addEventListener(type, (event) => {
    const isOnFileInput = (event.target as Element).matches?.('input[type=file]')
    if (event.dataTransfer?.types.includes('Files') && !isOnFileInput) event.preventDefault()
  })
// Another sign-in link differs only in its fragment, so the browser does not load it anew.
addEventListener('hashchange', () => {
  const token = takeToken()
  if (token) void signIn(token)
})

const linked = takeToken()
const token = linked ?? resumeToken()
if (token) await signIn(token, { isResumed: !linked })
else showSignIn()
