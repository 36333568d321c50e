import type { Owner } from './owner.ts'

/** One drawn part of a change. */
export interface Spot extends Owner {
  /** In viewport coordinates, whether or not that is in view. Null if it is hidden, as in a closed toggle. */
  box(): DOMRect | null
  scrollIntoView(): void
}

/** The spots of the change or suggestion with this id, or of all of them, from top to bottom. */
export type Spots = (id?: string) => Spot[]

/** Test DOMs have no layout, so everything in them counts as visible. */
export const isVisible = (element: Element): boolean => element.checkVisibility?.({ visibilityProperty: true }) ?? true

/** The elements to which an editor has given the attributes `data-suggestion` and `data-change`. */
export function changeElements(dom: HTMLElement, id?: string): HTMLElement[] {
  const quoted = JSON.stringify(id)
  return [...dom.querySelectorAll<HTMLElement>(id ? `[data-change=${quoted}], [data-suggestion=${quoted}]` : '[data-change]')]
}

/** The spots of an editor that keeps an element for each part of each change, in view or not. */
export const elementSpots =
  (dom: HTMLElement): Spots =>
  (id) =>
    changeElements(dom, id).map((element) => ({
      suggestion: element.dataset.suggestion!,
      change: element.dataset.change!,
      box: () => (isVisible(element) ? element.getBoundingClientRect() : null),
      scrollIntoView: () => void scrollTo(element, 'nearest'),
    }))

/** What is in a closed toggle has no box, so the view goes to the toggle. Gives the element that it went to. */
export function scrollTo(target: HTMLElement, block: ScrollLogicalPosition): HTMLElement | null {
  let element: HTMLElement | null = target
  while (element && !isVisible(element)) element = element.parentElement
  // On a smooth way there, the review would move to each change that passes by.
  element?.scrollIntoView?.({ block, behavior: 'instant' })
  return element
}
