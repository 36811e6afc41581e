// Installs the service worker that keeps one whole version of the site for offline use.

/** Set by the build; relative to this script. */
declare const SERVICE_WORKER_SCRIPT: string;

/**
 * Call this after the first compile, so that its downloads do not delay the first WGSL.
 * `onUpdate` is called when a newer version is stored; its `apply` reloads the page into that one.
 */
export async function registerOffline(onUpdate?: (apply: () => void) => void): Promise<void> {
  let registration: ServiceWorkerRegistration;
  try {
    const script = new URL(SERVICE_WORKER_SCRIPT, import.meta.url);
    registration = await navigator.serviceWorker.register(script);
  } catch {
    // Insecure origins, private windows and some frames have no service workers: stay online.
    return;
  }

  const offer = (worker: ServiceWorker) => {
    // With nothing active this is the first visit's own version.
    if (registration.active) onUpdate?.(() => reloadInto(worker));
  };
  const watch = (worker: ServiceWorker | null) =>
    worker?.addEventListener("statechange", () => worker.state === "installed" && offer(worker));

  if (registration.waiting) offer(registration.waiting);
  watch(registration.installing);
  registration.addEventListener("updatefound", () => watch(registration.installing));
}

function reloadInto(worker: ServiceWorker): void {
  if (worker.state === "installed") {
    worker.addEventListener("statechange", () => location.reload(), { once: true });
    worker.postMessage("activate");
  } else {
    location.reload(); // another tab has applied the update already
  }
}
