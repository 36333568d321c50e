/** What the address asks for. It lives in the fragment, which browsers send to no server. */
export interface Route {
  doc: string | null
  fork: string | null
  batch: string | null
  token: string | null
}

export function readRoute(hash = location.hash): Route {
  const fields = new URLSearchParams(hash.slice(1))
  const [doc, fork, batch] = ['doc', 'fork', 'batch'].map((name) => fields.get(name) || null)
  return { doc, fork, batch, token: fields.get('token') }
}

export const linkTo = (doc: string | null, fork?: string | null, batch?: string | null): string =>
  `#${new URLSearchParams({ ...(doc && { doc }), ...(fork && { fork }), ...(batch && { batch }) })}`
