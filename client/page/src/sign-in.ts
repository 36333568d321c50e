import { linkTo, readRoute } from './route.ts'
import { h, logo } from './widgets.ts'

export function signInScreen(problem?: string): HTMLElement {
  const input = h('input', { required: true, autocomplete: 'off', spellcheck: 'false', autofocus: true })
  const onsubmit = (event: Event): void => {
    event.preventDefault()
    const pasted = input.value.trim()
    const token = readRoute(pasted.slice(pasted.indexOf('#'))).token ?? pasted
    const { doc, fork } = readRoute()
    location.hash = `${linkTo(doc, fork)}&token=${encodeURIComponent(token)}`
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
