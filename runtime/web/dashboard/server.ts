/// <reference lib="dom" />
// Talking to the run. The token is kept for this tab alone, and never stays in the address.
const KEY = "token", UNAUTHORISED = 401, READING_PATIENCE_MS = 10_000;

export class NoAnswer extends Error {}

export const hasToken = (): boolean => sessionStorage.getItem(KEY) !== null;

function keepToken(token?: string): void {
  if (token) sessionStorage.setItem(KEY, token);
  else sessionStorage.removeItem(KEY);
  dispatchEvent(new Event("access"));
}

async function ask<Result>(path: string, request: RequestInit): Promise<Result> {
  const lost = (): Promise<never> => Promise.reject(new NoAnswer("the program does not answer"));
  const response = await fetch(path, request).catch(lost), result = await response.json().catch(lost);
  if (response.status === UNAUTHORISED) {
    keepToken();
    throw new Error("the token is not this program's: get a new link from agaflow ctl url");
  }
  if (!response.ok) throw new Error(result.error);
  return result;
}

export const get = <Result>(path: string): Promise<Result> =>
  ask(path, { signal: AbortSignal.timeout(READING_PATIENCE_MS) });

export const post = <Result>(path: string, body: object = {}): Promise<Result> =>
  ask(path, {
    method: "POST",
    headers: { authorization: `Bearer ${sessionStorage.getItem(KEY)}` },
    body: JSON.stringify(body),
  });

/** Takes a token, or the link that holds one, and tries it. */
export async function useToken(given: string): Promise<void> {
  keepToken(new URLSearchParams(given.split("#")[1]).get(KEY) ?? given.trim());
  await post("/api/token");
}
