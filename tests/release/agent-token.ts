// A provider's token that a store remembers as an agent's. The store hashes it without its signature, so any key will do.
import { generateKeyPairSync, sign } from 'node:crypto'
import { createServer } from 'node:http'
import { listenOnFreePort } from '../support/network.ts'

const [ISSUER, AUDIENCE] = ['https://id.example', 'https://yfork.example']
const HEADER = { alg: 'EdDSA', kid: 'key' }
const YEAR_2100 = 4_102_444_800

export async function startKeyServer() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519')
  const keys = [{ ...publicKey.export({ format: 'jwk' }), ...HEADER }]
  const http = createServer((_, response) => response.end(JSON.stringify({ keys })))
  const url = `http://127.0.0.1:${await listenOnFreePort(http)}`
  return {
    args: ['--jwks-url', url, '--jwt-issuer', ISSUER, '--jwt-audience', AUDIENCE],
    token(id: 'agent' | 'person'): string {
      const claims = { sub: 'alice', jti: id, iss: ISSUER, aud: AUDIENCE, iat: 1e9, exp: YEAR_2100, docs: { '*': 'write' } }
      const signed = [HEADER, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')
      return `${signed}.${sign(null, Buffer.from(signed), privateKey).toString('base64url')}`
    },
    close: (): void => http.close().closeAllConnections(),
  }
}
