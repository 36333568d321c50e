import { useDrafts } from '@yfork/client/react'
import { type ReactElement, useState } from 'react'
import type { PageEntry } from '../server/api.ts'
import { call, Form, getToken, type Me, usePages } from './backend.tsx'

export function Sidebar({ me, pages, open }: { me: Me; pages: PageEntry[]; open: string }): ReactElement {
  const [search, setSearch] = useState('')
  const found = usePages(search)
  const toReview = useDrafts({ url: me.url, token: getToken }).filter(({ owner }) => owner !== me.user)
  const create = async (fields: object): Promise<void> => {
    location.hash = (await call<{ id: string }>('create-page', fields)).id
  }
  return (
    <nav>
      <strong>Wiki · {me.user}</strong>
      <input type="search" placeholder="Search" aria-label="Search" onChange={({ target }) => setSearch(target.value)} />
      {found?.map(({ id, title }) => (
        <a key={id} href={`#${id}`} aria-current={id === open && 'page'}>
          {title}
        </a>
      ))}
      <Form action="Create" submit={create}>
        <input name="title" placeholder="New page" aria-label="New page" required />
      </Form>
      {toReview.length > 0 && <strong>Waiting for your review</strong>}
      {toReview.map(({ id, doc, owner }) => (
        <a key={id} href={`#${doc}/${id}`}>
          {owner}'s draft of {pages.find((page) => page.id === doc)?.title}
        </a>
      ))}
    </nav>
  )
}
