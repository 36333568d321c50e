import { type FormEvent, type ReactElement, type ReactNode, useEffect, useState } from 'react'
import type { PageEntry } from '../server/api.ts'

const POLL_MS = 1000

/** Who is signed in, and where yfork is. */
export interface Me {
  user: string
  url: string
  token: string
}

export async function call<T>(name: string, body: object = {}): Promise<T> {
  const response = await fetch(`/api/${name}`, { method: 'POST', body: JSON.stringify(body) })
  if (!response.ok) throw new Error(await response.text())
  return response.json()
}

export const getToken = async (): Promise<string> => (await call<Me>('me')).token

/** The pages that the user may read. While the backend is out of reach, the list stays as it was. */
export function usePages(search = ''): PageEntry[] | undefined {
  const [pages, setPages] = useState<PageEntry[]>()
  useEffect(() => {
    let isWanted = true
    const load = (): void =>
      void call<PageEntry[]>('list-pages', { search }).then((found) => isWanted && setPages(found), () => {})
    const timer = setInterval(load, POLL_MS)
    load()
    return () => {
      isWanted = false
      clearInterval(timer)
    }
  }, [search])
  return pages
}

interface FormProps {
  action: string
  children?: ReactNode
  submit(fields: Record<string, unknown>): Promise<unknown>
}

/** Sends its fields once, and shows why if that fails. */
export function Form({ action, children, submit }: FormProps): ReactElement {
  const [[isBusy, problem], setState] = useState([false, ''])
  const onSubmit = async (event: FormEvent<HTMLFormElement>): Promise<void> => {
    event.preventDefault()
    const form = event.currentTarget
    setState([true, ''])
    try {
      await submit(Object.fromEntries(new FormData(form)))
      form.reset()
      setState([false, ''])
    } catch (error) {
      setState([false, (error as Error).message])
    }
  }
  return (
    <form onSubmit={onSubmit}>
      {children}
      <button disabled={isBusy}>{action}</button>
      {problem && <p role="alert">{problem}</p>}
    </form>
  )
}
