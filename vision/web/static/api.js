// Requests to the server. A failure has a message for people, and the HTTP status if there was one.

export async function request(path, { query = {}, ...options } = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  let response;
  try {
    response = await fetch(`/api/${path}?${new URLSearchParams(given)}`, options);
    if (response.ok) return await response.json();
  } catch {
    throw new Error("the server does not answer");
  }
  if (response.status === 401) location.reload(); // a new token: the page asks for it
  const answer = await response.json().catch(() => ({}));
  const message = answer.error ?? `the server answered ${response.status}`;
  throw Object.assign(new Error(message), { status: response.status });
}
