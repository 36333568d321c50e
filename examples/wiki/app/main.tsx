import { type ReactElement, StrictMode, useSyncExternalStore } from 'react'
import { createRoot } from 'react-dom/client'
import { call, Form, type Me, usePages } from './backend.tsx'
import { Page } from './page.tsx'
import { Sidebar } from './sidebar.tsx'

function onHashChange(listener: () => void): () => void {
  addEventListener('hashchange', listener)
  return () => removeEventListener('hashchange', listener)
}

/** The address is `#page`, or `#page/draft`. */
function Wiki({ me }: { me: Me }): ReactElement {
  const [id, draft] = useSyncExternalStore(onHashChange, () => location.hash).slice(1).split('/')
  const pages = usePages()
  const page = pages?.find((entry) => entry.id === id)
  const styleGuide = pages?.find(({ title, id: other }) => other !== id && title.toLowerCase() === 'style guide')
  return (
    <>
      <Sidebar me={me} pages={pages ?? []} open={id} />
      <main>
        {page && <Page key={id} me={me} page={page} draft={draft} styleGuide={styleGuide?.id} />}
        {pages && !page && <p>{id ? 'This page is not shared with you.' : 'Choose a page, or start one.'}</p>}
      </main>
    </>
  )
}

function SignIn(): ReactElement {
  return (
    <main>
      <h1>Wiki</h1>
      <Form action="Sign in" submit={(fields) => call('sign-in', fields).then(() => location.reload())}>
        <input name="user" placeholder="Name" aria-label="Name" required />
        <input name="password" type="password" placeholder="Password" aria-label="Password" required />
      </Form>
    </main>
  )
}

const me = await call<Me>('me').catch(() => null)
createRoot(document.querySelector('#root')!).render(<StrictMode>{me ? <Wiki me={me} /> : <SignIn />}</StrictMode>)
