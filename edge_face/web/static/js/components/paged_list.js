// A list that loads its next page as its end approaches the viewport.

import { createButton } from "../actions.js";
import { setChildren, tags } from "../dom.js";

const { div } = tags;
const PRELOAD_MARGIN = "600px";

export class PagedList {
  #items;
  #options;
  #moreButton = createButton("Show more", () => this.loadMore(), { class: "more", hidden: true });
  #emptyState = div();
  #observer;
  #cursor = null;
  #lastItem = null;
  #generation = 0;
  #pendingLoad = null;

  /**
   * `loadPage(cursor)` resolves with { items, cursor }. The cursor is null for the first page and after the last.
   * `createItem(item, previousItem)` returns the elements of one item.
   */
  constructor(options) {
    this.#options = options;
    this.#items = div({ class: options.className });
    this.element = div(this.#items, this.#emptyState, this.#moreButton);
    const handleIntersection = (entries) =>
      entries.at(-1).isIntersecting && this.#moreButton.click();
    this.#observer = new IntersectionObserver(handleIntersection, { rootMargin: PRELOAD_MARGIN });
    options.signal.addEventListener("abort", () => this.#observer.disconnect());
  }

  /** The old items stay until the new ones arrive. A later call supersedes an earlier one. */
  async reload() {
    const generation = ++this.#generation;
    this.#cursor = null;
    const page = await this.#options.loadPage(null);
    if (generation !== this.#generation) return;
    this.#lastItem = null;
    setChildren(this.#items);
    setChildren(this.#emptyState, !page.items.length && this.#options.createEmptyState());
    this.#appendPage(page);
  }

  /** Resolves with whether there was another page. */
  async loadMore() {
    if (this.#cursor === null) return false;
    this.#pendingLoad ??= this.#loadNextPage().finally(() => (this.#pendingLoad = null));
    await this.#pendingLoad;
    return true;
  }

  async #loadNextPage() {
    const generation = this.#generation;
    const page = await this.#options.loadPage(this.#cursor);
    if (generation === this.#generation) this.#appendPage(page);
  }

  #appendPage({ items, cursor }) {
    for (const item of items) {
      this.#items.append(...[this.#options.createItem(item, this.#lastItem)].flat());
      this.#lastItem = item;
    }
    this.#cursor = cursor;
    this.#moreButton.hidden = cursor === null;
    // Observing again reports the current state, in case the end is still in view.
    this.#observer.disconnect();
    this.#observer.observe(this.#moreButton);
  }
}

/** A page of an array, for a `loadPage` whose items are already in memory. */
export function slicePage(items, offset, pageSize) {
  const end = (offset ?? 0) + pageSize;
  return { items: items.slice(offset ?? 0, end), cursor: end < items.length ? end : null };
}
