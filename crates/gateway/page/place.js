// Keeping the reader's place in a list. A browser forgets it when the list is hidden or reloaded.

/**
 * Returns what to call once the list has been drawn.
 * @param {HTMLElement} list
 */
export function keepPlace(list) {
  const name = `place ${list.id}`;
  let isRestored = false;
  list.addEventListener("scroll", () => isRestored && list.offsetParent && sessionStorage.setItem(name, String(list.scrollTop)), { passive: true });
  return () => {
    const isShown = Boolean(list.offsetParent);
    if (isShown && !isRestored) list.scrollTop = Number(sessionStorage.getItem(name));
    isRestored = isShown;
  };
}
