// Asking the lab's server, from the page or a worker.
async function ask(path: string): Promise<Response> {
  const response = await fetch(path).catch(() => Promise.reject(new Error("agaflow lab has stopped; start it again")));
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const download = async (path: string): Promise<Uint8Array<ArrayBuffer>> =>
  new Uint8Array(await (await ask(path)).arrayBuffer());

export const downloadJson = async <Value>(path: string): Promise<Value> => await (await ask(path)).json();

/** Makes the result for each key once. A failure is not remembered. */
export function onceEach<Result>(make: (key: string) => Promise<Result>): (key: string) => Promise<Result> {
  const made = new Map<string, Promise<Result>>();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key).catch((error) => (made.delete(key), Promise.reject(error))));
    return made.get(key)!;
  };
}
