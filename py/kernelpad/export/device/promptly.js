const SHORTEST_NUDGE_MS = 4;

/**
 * Awaits something that the GPU has to finish. Firefox looks for finished work every 100 ms and at
 * each submit, so empty submits, ever further apart, get the answer twenty times sooner.
 * @type {<T>(queue: GPUQueue, done: Promise<T>) => Promise<T>}
 */
export async function promptly(queue, done) {
  const start = performance.now();
  const nudge = () => {
    queue.submit([]);
    timer = setTimeout(nudge, Math.max(SHORTEST_NUDGE_MS, (performance.now() - start) / 8));
  };
  let timer = setTimeout(nudge, SHORTEST_NUDGE_MS);
  try {
    return await done;
  } finally {
    clearTimeout(timer);
  }
}
