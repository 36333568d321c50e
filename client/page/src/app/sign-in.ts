import { linkTo, readRoute } from '../session/route.ts'
import { textInput } from '../ui/dialog.ts'
import { h, logo } from '../ui/widgets.ts'

export function signInScreen(signIn: (token: string) => void, problem?: string): HTMLElement {
  const input = textInput()
  const onsubmit = (event: Event): void => {
    event.preventDefault()
    const pasted = input.value.trim()
    const link = readRoute(pasted.slice(pasted.indexOf('#')))
    const { doc, batch } = readRoute()
    if ((link.doc || link.batch) && !doc && !batch) history.replaceState(null, '', linkTo(link.doc, link.fork, link.batch))
    signIn(link.token ?? pasted)
  }
  return h(
    'main',
    { class: 'sign-in' },
    h(
      'form',
      { onsubmit },
      logo(),
      h('h1', {}, 'Sign in to yfork'),
      h('p', {}, 'Open one of the links that the server printed when it started, or make a token on its machine:'),
      h('pre', {}, 'yfork token --user alice'),
      h('label', {}, 'Token or sign-in link', input),
      h('p', { class: 'problem', role: 'alert' }, problem),
      h('button', { class: 'button primary' }, 'Sign in'),
    ),
  )
}
