import { Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client'
import { expect, onTestFinished, test } from 'vitest'
import { errorOf } from '../forks/support.ts'
import { yfork, yforkWith } from '../support/binary.ts'
import { ON_CLUSTER } from '../support/modes.ts'
import { ownServer, type TestServer } from '../support/server.ts'
import { RawSocket } from '../support/socket.ts'
import { SECRET, signToken } from '../support/tokens.ts'
import { IdentityProvider, newKey } from './provider.ts'

const AUDIENCE = 'https://docs.example.com'
const read = (server: TestServer, token: string) => server.request('GET', '/v1/docs/welcome', { token })
const refusalOf = async (server: TestServer, token: string) => {
  const { status, body } = await read(server, token)
  return `${status} ${body.error?.message}`
}

test.each(['RS256', 'ES256', 'EdDSA'] as const)("a provider's %s token works for its audience only", async (alg) => {
  const provider = await IdentityProvider.start(newKey(alg))
  const server = await ownServer({ args: provider.flags(AUDIENCE) })
  const token = await provider.token(AUDIENCE)
  expect((await read(server, token)).status).toBe(200)
  await (await server.connect('notes', { token })).saved()
  expect(await refusalOf(server, await provider.token('https://other.example.com'))).toMatch(/^401 .*--jwt-audience/)
  const [, claims, signature] = token.split('.')
  const unsigned = `${Buffer.from('{"alg":"none"}').toString('base64url')}.${claims}.`
  const altered = token.replace(signature, signature.slice(4) + signature.slice(0, 4))
  for (const bad of [unsigned, altered]) expect((await read(server, bad)).status).toBe(401)
})

test('the same key under another issuer is refused, and the shared secret needs the issuer and audience too', async () => {
  const key = newKey('ES256')
  const [provider, other] = [await IdentityProvider.start(key), await IdentityProvider.start(key)]
  const server = await ownServer({ args: provider.flags(AUDIENCE) })
  expect(await refusalOf(server, await other.token(AUDIENCE))).toMatch(/^401 .*--jwt-issuer/)
  expect(await refusalOf(server, signToken({ sub: 'alice', iss: provider.url }))).toMatch(/^401 .*no "aud"/)
  expect(await refusalOf(server, signToken({ sub: 'alice', aud: AUDIENCE }))).toMatch(/^401 .*no "iss"/)
  const { stdout } = await yforkWith({ env: { YFORK_SECRET: SECRET } }, 'token', '--user', 'alice', ...provider.flags(AUDIENCE).slice(2))
  expect((await read(server, stdout.trim())).status).toBe(200)
  expect((await yfork('serve', '--jwks-url', provider.url)).stderr).toMatch(/--jwt-issuer[^]*--jwt-audience/)
})

test.skipIf(ON_CLUSTER)('keys rotate without a restart, and an outage refuses only unknown keys, with codes that clients retry', async () => {
  const provider = await IdentityProvider.start(newKey('ES256'))
  provider.isDown = true
  const server = await ownServer({ args: provider.flags(AUDIENCE) })
  const first = await provider.token(AUDIENCE)
  expect(errorOf(await read(server, first))).toEqual([503, 'identity_unavailable'])
  expect((await (await RawSocket.open(server, '/sync/notes', first)).closed).code).toBe(1013)
  provider.isDown = false
  expect((await read(server, first)).status).toBe(200)

  provider.useKeys(newKey('EdDSA'))
  const second = await provider.token(AUDIENCE)
  provider.isDown = true
  expect([(await read(server, second)).status, (await read(server, first)).status]).toEqual([503, 200])
  provider.isDown = false
  provider.keyFetches = 0
  const crowd = await Promise.all(Array.from({ length: 30 }, () => read(server, second)))
  expect([new Set(crowd.map(({ status }) => status)), provider.keyFetches]).toEqual([new Set([200]), 1])
  expect(await refusalOf(server, first)).toMatch(/^401 .*--jwks-url/)
})

test.skipIf(ON_CLUSTER)('the official MCP client finds the provider, signs in and drafts, but cannot accept', async () => {
  const provider = await IdentityProvider.start(newKey('RS256'))
  const server = await ownServer()
  expect((await server.request('GET', '/.well-known/oauth-protected-resource')).status).toBe(404)
  await server.restart({ args: provider.flags(AUDIENCE, `${server.url}/mcp`) })
  const kept: Record<string, any> = {}
  const keep = (name: string) => (value: unknown) => void (kept[name] = value)
  const redirectUrl = 'http://127.0.0.1:9/back'
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none', grant_types: ['authorization_code'], scope: 'docs' },
    clientInformation: () => kept.client,
    saveClientInformation: keep('client'),
    tokens: () => kept.tokens,
    saveTokens: keep('tokens'),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep('verifier'),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep('discovery'),
    redirectToAuthorization: keep('link'),
  }
  const transport = () => new StreamableHTTPClientTransport(new URL('/mcp', server.url), { authProvider })
  const [client, signingIn] = [new Client({ name: 'test', version: '1' }), transport()]
  await expect(new Client({ name: 'test', version: '1' }).connect(signingIn)).rejects.toThrow(UnauthorizedError)
  await signingIn.finishAuth((await provider.signIn(kept.link)).searchParams)
  await client.connect(transport())
  onTestFinished(() => client.close())
  await client.callTool({ name: 'open_draft', arguments: { doc: 'welcome', title: 'A draft' } })

  await server.restart()
  const alice = { token: signToken({ sub: 'alice', iss: provider.url, aud: AUDIENCE }) }
  const [fork] = (await server.request('GET', '/v1/forks', alice)).body.forks
  expect(fork).toMatchObject({ owner: 'alice', agent: kept.client.client_id })
  expect(errorOf(await server.request('POST', `/v1/forks/${fork.id}/accept`, { token: kept.tokens.access_token }))).toEqual([403, 'forbidden'])
  expect((await server.request('POST', `/v1/forks/${fork.id}/accept`, alice)).status).toBe(200)
})

test("with one audience for both, a provider's token is an agent's once it has been to /mcp, on every node and after a restart", async () => {
  const provider = await IdentityProvider.start(newKey('ES256'))
  const server = await ownServer({ args: provider.flags(AUDIENCE) })
  const [agents, persons] = [await provider.token(AUDIENCE), await provider.token(AUDIENCE)]
  await server.request('POST', '/mcp', { token: agents, json: { jsonrpc: '2.0', id: 1, method: 'tools/list' } })
  const put = async (token: string) => (await server.request('PUT', '/v1/docs/new', { token })).status
  expect([await put(agents), await put(agents), await put(agents)]).toEqual([403, 403, 403])
  await server.restart()
  expect([await put(agents), await put(persons)]).toEqual([403, 201])
  for (const [client, status] of [['web,app', 409], ['web', 403]] as const) {
    await server.restart({ args: [...provider.flags(AUDIENCE), '--jwt-client', client] })
    expect(await put(persons)).toBe(status)
  }
})
