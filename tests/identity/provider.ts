// A real OpenID provider, which signs in "alice" without asking.
import { generateKeyPairSync, randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import Provider from 'oidc-provider'
import { onTestFinished } from 'vitest'
import { listenOnFreePort } from '../support/network.ts'

export type Algorithm = 'RS256' | 'ES256' | 'EdDSA'

export function newKey(alg: Algorithm) {
  const pairs = {
    RS256: () => generateKeyPairSync('rsa', { modulusLength: 2048 }),
    ES256: () => generateKeyPairSync('ec', { namedCurve: 'P-256' }),
    EdDSA: () => generateKeyPairSync('ed25519'),
  }
  return { ...pairs[alg]().privateKey.export({ format: 'jwk' }), alg, use: 'sig', kid: randomUUID() }
}

export class IdentityProvider {
  url = ''
  isDown = false
  keyFetches = 0
  private oidc!: Provider

  static async start(...keys: ReturnType<typeof newKey>[]): Promise<IdentityProvider> {
    const provider = new IdentityProvider()
    const http = createServer((request, response) => void provider.answer(request, response))
    onTestFinished(() => void http.close().closeAllConnections())
    provider.url = `http://127.0.0.1:${await listenOnFreePort(http)}`
    provider.useKeys(...keys)
    return provider
  }

  /** It publishes all of them, and signs with the first. */
  useKeys(...keys: ReturnType<typeof newKey>[]): void {
    const [{ alg, kid }] = keys
    this.oidc = new Provider(this.url, {
      jwks: { keys },
      cookies: { keys: [randomUUID()] },
      clientDefaults: { id_token_signed_response_alg: alg },
      clients: [{ client_id: 'app', client_secret: 'secret', grant_types: ['client_credentials'], redirect_uris: [], response_types: [] }],
      ttl: { ClientCredentials: 600, AccessToken: 600, Grant: 600, Interaction: 600, Session: 600 },
      findAccount: (_: unknown, accountId: string) => ({ accountId, claims: () => ({ sub: accountId }) }),
      extraTokenClaims: () => ({ docs: { '*': 'write' } }),
      features: {
        devInteractions: { enabled: false },
        clientCredentials: { enabled: true },
        registration: { enabled: true },
        resourceIndicators: {
          getResourceServerInfo: (_: unknown, audience: string) => ({ scope: 'docs', audience, accessTokenFormat: 'jwt', jwt: { sign: { alg, kid } } }),
        },
      },
      scopes: ['openid', 'docs'],
    })
  }

  flags(...audiences: string[]): string[] {
    return ['--jwks-url', `${this.url}/jwks`, '--jwt-issuer', this.url, '--jwt-audience', audiences.join(',')]
  }

  async token(resource: string): Promise<string> {
    const body = new URLSearchParams({ grant_type: 'client_credentials', resource })
    const response = await fetch(`${this.url}/token`, { method: 'POST', body, headers: { authorization: `Basic ${btoa('app:secret')}` } })
    return ((await response.json()) as any).access_token
  }

  /** Follows a sign-in link as a browser would, and gives where it leads back to. */
  async signIn(link: URL): Promise<URL> {
    const cookies: string[] = []
    while (link.origin === this.url) {
      const { headers } = await fetch(link, { redirect: 'manual', headers: { cookie: cookies.join('; ') } })
      cookies.unshift(...headers.getSetCookie().map((cookie) => cookie.split(';')[0]))
      link = new URL(headers.get('location')!, link)
    }
    return link
  }

  private async answer(request: any, response: any): Promise<void> {
    if (request.url === '/jwks') this.keyFetches++
    if (this.isDown && request.url === '/jwks') return response.writeHead(502).end()
    if (!request.url.startsWith('/interaction/')) return this.oidc.callback()(request, response)
    const { params } = await this.oidc.interactionDetails(request, response)
    const grant = new this.oidc.Grant({ accountId: 'alice', clientId: params.client_id })
    grant.addOIDCScope(params.scope)
    grant.addResourceScope(params.resource, 'docs')
    await this.oidc.interactionFinished(request, response, { login: { accountId: 'alice' }, consent: { grantId: await grant.save() } })
  }
}
