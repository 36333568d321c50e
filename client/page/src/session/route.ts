/** What the address asks for. It lives in the fragment, which browsers send to no server. */
export interface Route {
  doc: string | null
  fork: string | null
  token: string | null
}

export function readRoute(hash = location.hash): Route {
  const fields = new URLSearchParams(hash.slice(1))
  return { doc: fields.get('doc') || null, fork: fields.get('fork'), token: fields.get('token') }
}

export const linkTo = (doc: string | null, fork?: string | null): string =>
  `#${new URLSearchParams({ ...(doc && { doc }), ...(fork && { fork }) })}`
