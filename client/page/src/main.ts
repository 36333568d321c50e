import { YforkError } from '@yfork/client'
import { App } from './app.ts'
import { linkTo, readRoute } from './route.ts'
import { forgetToken, readClaims, Session, storedToken, storeToken } from './session.ts'
import { signInScreen } from './sign-in.ts'
import { applyTheme } from './theme.ts'

/** Takes a sign-in link's token out of the address, so that it is neither bookmarked nor passed on. */
function takeToken(): string | null {
  const { doc, fork, token } = readRoute()
  if (token) history.replaceState(null, '', linkTo(doc, fork))
  return token
}

async function start(): Promise<void> {
  const token = takeToken() ?? storedToken()
  if (!token) return document.body.replaceChildren(signInScreen())
  const claims = readClaims(token)
  if (!claims) return document.body.replaceChildren(signInScreen('That is not a yfork token.'))

  const session = new Session(token, claims)
  const failure = await session.api.get('/v1/docs?limit=1').then(
    () => null,
    (error: unknown) => error,
  )
  if (failure instanceof YforkError && failure.status === 401) {
    session.drafts.destroy()
    forgetToken(token)
    return document.body.replaceChildren(signInScreen('This sign-in has expired, or is not valid on this server.'))
  }
  storeToken(token)
  new App(session).mount(document.body)
}

applyTheme()
// Another sign-in link differs only in its fragment, so the browser would not load it anew.
addEventListener('hashchange', () => readRoute().token && location.reload())
await start()
