import { expect } from 'vitest'
import { useServer } from '../support/server'

/** A server for one test file, and calls on its documents. */
export function useDocuments(...options: Parameters<typeof useServer>) {
  const server = useServer(...options)
  let count = 0

  async function put(type: string, body: string | Uint8Array, query = '') {
    const name = `doc-${count++}`
    const headers = { 'content-type': type }
    return { name, ...(await server.request('PUT', `/v1/docs/${name}?${query}`, { body: body as BodyInit, headers })) }
  }

  async function create(type: string, body: string | Uint8Array, query = '') {
    const created = await put(type, body, query)
    expect(created).toMatchObject({ status: 201 })
    return created.name
  }

  async function get(name: string, format: string) {
    const response = await server.request('GET', `/v1/docs/${name}?format=${format}`)
    expect(response).toMatchObject({ status: 200 })
    return response.body
  }

  async function getUpdate(name: string, query = '') {
    const response = await server.fetch('GET', `/v1/docs/${name}?format=yjs${query}`)
    return new Uint8Array(await response.arrayBuffer())
  }

  return { server, put, create, get, getUpdate }
}
