// Asking the server, and the choices that are kept in the page's address.

const PATIENCE_MS = 15000;

export async function ask(route, query = {}) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const reply = await fetch(`${route}?${new URLSearchParams(query)}`, { signal });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

export const chosen = Object.fromEntries(new URLSearchParams(location.search));

export function choose(changes) {
  history.replaceState(null, "", `?${new URLSearchParams(Object.assign(chosen, changes))}`);
}
